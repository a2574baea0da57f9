//! The changes around one function.

use crate::graph::{CallChange, FocusedChange};
use crate::model::Cost;
use crate::output::document::{Column, Sheet, Style, row};

/// This many lines are shown around each that has a cost.
const CONTEXT: u32 = 2;

/// A function that `--focus` chose, with its new source if that was found.
pub struct Focused {
    /// What changed.
    pub change: FocusedChange,
    /// The text of its file.
    pub source: Option<String>,
}

impl Focused {
    pub(super) fn sheets(&self) -> [Sheet<'_>; 3] {
        [self.calls("callers", &self.change.callers), self.calls("callees", &self.change.callees), self.lines()]
    }

    fn calls<'a>(&'a self, key: &'static str, calls: &'a [CallChange]) -> Sheet<'a> {
        let columns = vec![
            Column::new("name", Style::Function).titled(key.trim_end_matches('s')),
            Column::data("function"),
            Column::new("old_inclusive", Style::Number).titled("old"),
            Column::new("new_inclusive", Style::Number).titled("new"),
            Column::new("inclusive_change", Style::Change).titled("change"),
            Column::data("old_calls"),
            Column::data("new_calls"),
            Column::new("calls_change", Style::Change),
        ];
        let rows = calls.iter().map(|CallChange { name, count, cost }| {
            let more = count.map(|count| count.map(Cost::from).change());
            let (old, new) = (count.map(|count| count.old), count.map(|count| count.new));
            row![&**name, &*self.change.name, cost.old, cost.new, cost.change(), old, new, more]
        });
        Sheet { key, columns, rows: rows.collect(), omitted: 0 }
    }

    fn lines(&self) -> Sheet<'_> {
        let columns = vec![
            Column::data("function"),
            Column::data("file"),
            Column::new("old", Style::Number),
            Column::new("new", Style::Number),
            Column::new("change", Style::Change),
            Column::new("line", Style::Number),
            Column::new("edited", Style::Mark).titled(""),
            Column::new("text", Style::Sentence).titled("source"),
        ];
        let (texts, lines) = (Vec::from_iter(self.source.iter().flat_map(|text| text.lines())), &self.change.lines);
        let around =
            lines.iter().flat_map(|it| it.line.saturating_sub(CONTEXT).max(1)..=it.line.saturating_add(CONTEXT));
        let in_source = around.filter(|&number| number as usize <= texts.len());
        let numbers = std::collections::BTreeSet::from_iter(in_source.chain(lines.iter().map(|it| it.line)));
        let rows = numbers.into_iter().map(|number| {
            let line = lines.binary_search_by_key(&number, |it| it.line).ok().map(|place| lines[place]);
            let (cost, is_edited) = (line.map(|it| it.cost), line.is_some_and(|it| it.is_edited));
            let change = cost.map(|cost| cost.change()).filter(|&change| change != 0);
            let text =
                (number as usize).checked_sub(1).and_then(|place| texts.get(place)).map(|it| it.replace('\t', "    "));
            let place = row![&*self.change.name, self.change.file.as_deref()];
            [place, row![cost.map(|it| it.old), cost.map(|it| it.new), change, u64::from(number), is_edited, text]]
                .concat()
        });
        Sheet { key: "lines", columns, rows: rows.collect(), omitted: 0 }
    }
}
