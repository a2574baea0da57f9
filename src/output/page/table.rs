//! Rows of whole numbers, written column by column, since like numbers compress best side by side.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::model::Cost;

/// JavaScript's numbers are exact up to this. Larger ones travel as text.
const LARGEST_EXACT: u128 = (1 << 53) - 1;

/// Stands in a column of ids for "none".
pub(super) const NONE: Cost = -1;

/// A number that the page can show to its last digit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exact(pub Cost);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            small if small.unsigned_abs() <= LARGEST_EXACT => serializer.serialize_i64(small as i64),
            large => serializer.collect_str(&large),
        }
    }
}

/// Makes one row from values of any integer type.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { [$($crate::model::Cost::from($value)),*] };
}
pub(super) use cells;

/// The rows that matter most come first, so that a table is pruned by cutting off its end.
#[derive(Clone, Debug)]
pub(super) struct Table {
    columns: &'static [&'static str],
    cells: Vec<Cost>,
    /// How many rows were left out.
    omitted: usize,
}

impl Table {
    pub fn new<const N: usize>(columns: &'static [&'static str; N], rows: impl IntoIterator<Item = [Cost; N]>) -> Self {
        Self { columns, cells: rows.into_iter().flatten().collect(), omitted: 0 }
    }

    /// Counts rows that were never added as left out.
    pub fn with_omitted(self, omitted: usize) -> Self {
        Self { omitted, ..self }
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, Cost> {
        self.cells.chunks_exact(self.columns.len())
    }

    /// The values in a column, or none if the table has no such column.
    pub fn column(&self, name: &str) -> impl Iterator<Item = Cost> + use<'_> {
        let place = self.columns.iter().position(|&column| column == name);
        place.into_iter().flat_map(|place| self.rows().map(move |row| row[place]))
    }

    /// The first rows.
    pub fn first(&self, limit: usize) -> Self {
        self.with_cells(self.rows().take(limit).flatten().copied().collect())
    }

    /// The first rows that fit, where rows with the same first cell are kept or left out together.
    pub fn first_whole(&self, limit: usize) -> Self {
        let (rows, mut kept) = (Vec::from_iter(self.rows()), Vec::<&[Cost]>::new());
        for group in rows.chunk_by(|a, b| a[0] == b[0]) {
            if kept.len() + group.len() <= limit {
                kept.extend(group);
            }
        }
        self.with_cells(kept.concat())
    }

    fn with_cells(&self, cells: Vec<Cost>) -> Self {
        let omitted = self.omitted + (self.cells.len() - cells.len()) / self.columns.len();
        Self { columns: self.columns, cells, omitted }
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("length", &self.rows().len())?;
        map.serialize_entry("omitted", &self.omitted)?;
        // The page takes a missing column for zeros.
        for name in self.columns.iter().filter(|name| self.column(name).any(|value| value != 0)) {
            map.serialize_entry(name, &Vec::from_iter(self.column(name).map(Exact)))?;
        }
        map.end()
    }
}
