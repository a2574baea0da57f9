//! An answer as rows and columns, which can be written as a table, as JSON or as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{escape, table};
use crate::graph::Figure;
use crate::model::Cost;

/// How to write a [`Document`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For people, with names shortened to fit this many columns.
    Table {
        /// `None` leaves names whole.
        width: Option<usize>,
    },
    /// One object.
    Json,
    /// With a header row.
    Csv,
}

/// An answer, ready to be written.
#[derive(Default)]
pub struct Document<'a> {
    /// Lines above the tables.
    pub(super) heading: Vec<String>,
    /// The same for programs: JSON's top-level keys.
    pub(super) facts: Vec<(&'static str, Cell<'a>)>,
    pub(super) sheets: Vec<Sheet<'a>>,
}

pub(super) struct Sheet<'a> {
    /// The key in JSON, and the title of any table but the first.
    pub key: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell<'a>>>,
    /// Rows that a limit left out.
    pub omitted: usize,
}

pub(super) struct Column {
    pub key: Cow<'static, str>,
    /// The heading in a table, which leaves out columns without one.
    pub title: Option<Cow<'static, str>>,
    pub style: Style,
}

/// How a table shows a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Number,
    /// With its percentage of this total.
    ShareOf(Cost),
    /// An integer or a percentage, with its sign.
    Change,
    /// A decimal, to one place.
    Percent,
    Text,
    /// Shortened as a C++ or Rust name where room is short.
    Function,
    /// Text that is never shortened. It stands last, so that a long one only wraps.
    Sentence,
    /// A flag, shown as the column's key where it is set.
    Mark,
    /// Only the last component.
    Path,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cell<'a> {
    Empty,
    Flag(bool),
    Integer(Cost),
    Decimal(f64),
    /// An integer that a table marks with `~`.
    Estimate(Cost),
    Text(Cow<'a, str>),
    List(Vec<Cow<'a, str>>),
    /// Rows within a row, which only JSON can hold.
    Nested(Box<serde_json::Value>),
}

impl Style {
    pub fn is_numeric(self) -> bool {
        !matches!(self, Self::Text | Self::Function | Self::Sentence | Self::Mark | Self::Path)
    }
}

impl Column {
    pub fn new(key: impl Into<Cow<'static, str>>, style: Style) -> Self {
        let key = key.into();
        Self { title: Some(key.replace('_', " ").into()), key, style }
    }

    pub fn titled(self, title: impl Into<Cow<'static, str>>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// A column for JSON and CSV only.
    pub fn data(key: impl Into<Cow<'static, str>>) -> Self {
        Self { key: key.into(), title: None, style: Style::Text }
    }
}

macro_rules! cell_from {
    ($($type:ty: $value:ident => $cell:expr;)*) => {
        $(impl<'a> From<$type> for Cell<'a> {
            fn from($value: $type) -> Self {
                $cell
            }
        })*
    };
}

cell_from! {
    bool: flag => Self::Flag(flag);
    Cost: cost => Self::Integer(cost);
    f64: value => Self::Decimal(value);
    u64: count => Self::Integer(count.into());
    usize: count => Self::Integer(count as Cost);
    &'a str: text => Self::Text(text.into());
    String: text => Self::Text(text.into());
    Cow<'a, str>: text => Self::Text(text);
    &'a [String]: texts => Self::List(texts.iter().map(Cow::from).collect());
    Figure: figure => if figure.estimated { Self::Estimate(figure.cost) } else { Self::Integer(figure.cost) };
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// A row of cells from values of any of the types above.
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::output::document::Cell::from($value)),*] };
}
pub(super) use row;

impl Cell<'_> {
    /// The cell with no decoration and no escapes.
    pub fn plain(&self) -> Cow<'_, str> {
        match self {
            Self::Empty | Self::Nested(_) => "".into(),
            Self::Flag(flag) => flag.to_string().into(),
            Self::Integer(value) | Self::Estimate(value) => value.to_string().into(),
            Self::Decimal(value) => value.to_string().into(),
            Self::Text(text) => text.as_ref().into(),
            Self::List(texts) => texts.join(" ").into(),
        }
    }
}

impl Document<'_> {
    pub(super) fn has_estimates(&self) -> bool {
        self.sheets.iter().flat_map(|sheet| &sheet.rows).flatten().any(|cell| matches!(cell, Cell::Estimate(_)))
    }

    /// Writes the document.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        // The serialisers make many small writes, which a concrete buffer takes fastest.
        let mut out = io::BufWriter::with_capacity(64 << 10, out);
        match format {
            Format::Table { width } => table::write(self, width, &mut out)?,
            Format::Json => {
                serde_json::to_writer_pretty(&mut out, self)?;
                writeln!(out)?;
            }
            Format::Csv => self.write_csv(&mut out).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })?,
        }
        out.flush()
    }

    /// Several sheets become one, with all their columns and one more that names the sheet.
    fn write_csv(&self, out: impl Write) -> csv::Result<()> {
        let mut keys: Vec<&str> = Vec::new();
        for column in self.sheets.iter().flat_map(|sheet| &sheet.columns) {
            if !keys.contains(&column.key.as_ref()) {
                keys.push(&column.key);
            }
        }
        let section = |name: &'static str| (self.sheets.len() > 1).then_some(Cow::from(name));
        let mut out = csv::Writer::from_writer(out);
        let mut write = |fields: &mut dyn Iterator<Item = Cow<str>>| {
            for field in fields {
                out.write_field(field.as_bytes())?;
            }
            out.write_record(None::<&[u8]>)
        };
        write(&mut keys.iter().map(|key| escape::field(key)).chain(section("section")))?;
        for sheet in &self.sheets {
            let places: Vec<_> =
                keys.iter().map(|key| sheet.columns.iter().position(|column| column.key == *key)).collect();
            for row in &sheet.rows {
                let fields = places.iter().map(|place| match place.map_or(&Cell::Empty, |place| &row[place]) {
                    Cell::Text(text) => escape::field(text),
                    list @ Cell::List(_) => escape::field(&list.plain()).into_owned().into(),
                    other => other.plain(),
                });
                write(&mut fields.chain(section(sheet.key)))?;
            }
        }
        Ok(out.flush()?)
    }
}

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        self.facts.iter().try_for_each(|(key, value)| object.serialize_entry(key, value))?;
        self.sheets.iter().try_for_each(|sheet| object.serialize_entry(sheet.key, sheet))?;
        object.end()
    }
}

impl Serialize for Sheet<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Row<'a>(&'a [Column], &'a [Cell<'a>]);
        impl Serialize for Row<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|column| &column.key).zip(self.1))
            }
        }
        serializer.collect_seq(self.rows.iter().map(|row| Row(&self.columns, row)))
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Empty => serializer.serialize_none(),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Integer(value) | Self::Estimate(value) => value.serialize(serializer),
            Self::Decimal(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(texts) => texts.serialize(serializer),
            Self::Nested(rows) => rows.serialize(serializer),
        }
    }
}
