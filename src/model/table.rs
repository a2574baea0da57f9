//! Rows of costs, one column for each event.

use std::hash::Hash;

use foldhash::HashMap;

/// An amount of an event. Files hold 64 bits and a sign, and sums must not wrap.
pub type Cost = i128;

/// A matrix of costs.
#[derive(Clone, Debug, Default)]
pub struct Costs {
    width: usize,
    values: Vec<Cost>,
}

impl Costs {
    pub(crate) fn new(width: usize) -> Self {
        Self { width, values: Vec::new() }
    }

    /// The number of events.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One cost for each event.
    #[inline]
    pub fn row(&self, row: usize) -> &[Cost] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline]
    pub(crate) fn push(&mut self, costs: &[Cost]) {
        self.values.extend(costs.iter().copied());
    }

    pub(crate) fn resize(&mut self, rows: usize) {
        self.values.resize(rows * self.width, 0);
    }

    #[inline]
    pub(crate) fn add(&mut self, row: usize, costs: &[Cost]) {
        add(&mut self.values[row * self.width..][..self.width], costs);
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.values.iter_mut().for_each(|cost| *cost = scaled(*cost, factor));
    }

    /// A copy of one column.
    pub(crate) fn column(&self, column: usize) -> Self {
        Self { width: 1, values: self.values.iter().skip(column).step_by(self.width.max(1)).copied().collect() }
    }

    /// Keeps the given columns, in the given order.
    pub(crate) fn select(&mut self, columns: &[usize]) {
        if !columns.iter().copied().eq(0..self.width) {
            let rows = self.values.chunks_exact(self.width.max(1));
            self.values = rows.flat_map(|row| columns.iter().map(|&column| row[column])).collect();
            self.width = columns.len();
        }
    }
}

/// Never rounds to 0, which would say that the code did not run.
fn scaled(cost: Cost, factor: f64) -> Cost {
    cost.signum() * ((cost.abs() as f64 * factor).round() as u64).max(1) as Cost
}

#[inline]
pub(crate) fn add(sums: &mut [Cost], costs: &[Cost]) {
    sums.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
}

/// A count and costs for each key. A key may have several rows, which add up.
#[derive(Clone, Debug)]
pub struct Table<K> {
    keys: Vec<K>,
    counts: Vec<u64>,
    costs: Costs,
    /// Covers the first `indexed` rows. Hashing costs more than parsing, so it is put off.
    index: HashMap<K, u32>,
    indexed: usize,
    /// The row that was last added to, since the instructions of a line come together.
    last: usize,
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a, K> {
    /// What was measured.
    pub key: K,
    /// How often it happened.
    pub count: u64,
    /// One cost for each event.
    pub costs: &'a [Cost],
}

impl<K: Copy + Eq + Hash> Table<K> {
    pub(crate) fn new(width: usize) -> Self {
        let costs = Costs::new(width);
        Self { keys: Vec::new(), counts: Vec::new(), costs, index: HashMap::default(), indexed: 0, last: 0 }
    }

    /// The rows, in the order in which they came.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_, K>> + Clone {
        let keys = self.keys.iter().zip(&self.counts).enumerate();
        keys.map(|(row, (&key, &count))| Row { key, count, costs: self.costs.row(row) })
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Adds a row without looking for an earlier one with its key.
    #[inline]
    pub(crate) fn append(&mut self, key: K, count: u64, costs: &[Cost]) {
        self.keys.push(key);
        self.counts.push(count);
        self.costs.push(costs);
    }

    /// Adds to the key's row, so that memory follows the distinct keys.
    #[inline]
    pub(crate) fn add(&mut self, key: K, count: u64, costs: &[Cost]) {
        if self.indexed < self.keys.len() {
            self.catch_up();
        }
        let fresh = self.keys.len();
        if self.keys.get(self.last) != Some(&key) {
            self.last = *self.index.entry(key).or_insert(fresh as u32) as usize;
        }
        let row = self.last;
        if row == fresh {
            self.append(key, count, costs);
            self.indexed += 1;
        } else {
            self.counts[row] = self.counts[row].saturating_add(count);
            self.costs.add(row, costs);
        }
    }

    #[cold]
    fn catch_up(&mut self) {
        self.index.extend(self.keys.iter().copied().zip(0..).skip(self.indexed));
        self.indexed = self.keys.len();
    }

    pub(crate) fn rekey(&mut self, rekey: impl Fn(K) -> K) {
        self.keys.iter_mut().for_each(|key| *key = rekey(*key));
        self.index = HashMap::default();
        self.indexed = 0;
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            other.rows().for_each(|row| self.add(row.key, row.count, row.costs));
        }
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.counts.iter_mut().for_each(|count| *count = scaled((*count).into(), factor) as u64);
        self.costs.scale(factor);
    }

    /// A copy with one column of costs.
    pub(crate) fn column(&self, column: usize) -> Self {
        Self { keys: self.keys.clone(), counts: self.counts.clone(), costs: self.costs.column(column), ..Self::new(1) }
    }

    pub(crate) fn select(&mut self, columns: &[usize]) {
        self.costs.select(columns);
    }
}
