//! A record as one self-contained web page.

mod heap;
mod leak;
mod report;

use firsthand_heap::PictureBox;
use firsthand_record::{Evidence, NoCommand, Record, State};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::report::report_page;
use crate::render::{Outline, Style, count, inert, size};

/// The page is for reading, and stays small. The record has the rest.
const MAX_ITEMS: usize = 200;
const MAX_LABEL_CHARS: usize = 300;
/// Nothing in the page may load anything, whatever a name in it says.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub(crate) trait Page {
    /// The markup between the headline and the picture.
    fn sections(&self) -> String;
}

impl Page for NoCommand {
    fn sections(&self) -> String {
        match *self {}
    }
}

pub(crate) fn page(record: &Record<impl Evidence + Outline + Page>, picture: &[PictureBox]) -> String {
    let (headline, body, footer) = match &record.outcome {
        Ok(evidence) => {
            (evidence.headline(Style::PLAIN), evidence.sections() + &figure(picture), evidence.footer(Style::PLAIN))
        }
        Err(failure) => (
            failure.detail().to_owned(),
            format!("<p>{}</p>", escaped(failure.hint().unwrap_or_default()))
                + &section("Its last output", failure.output_tail(), |line| format!("<pre>{}</pre>", escaped(line))),
            String::new(),
        ),
    };
    frame(badge(record.state()), record.collector.target.as_deref().unwrap_or_default(), &headline, &body, &footer)
}

/// Whether a file that begins so is a page that [`frame`] wrote.
pub(crate) fn is_our_page(head: &str) -> bool {
    let title = format!("content=\"{POLICY}\">\n<title>firsthand: ");
    head.starts_with("<!doctype html>\n") && head.contains(&title)
}

/// The header's class and label.
fn badge(state: State) -> (&'static str, &'static str) {
    match state {
        State::Clean => ("clean", "Looked"),
        State::Observed => ("observed", "Found"),
        State::NotEvaluated => ("failed", "Did not look"),
        State::Error => ("failed", "Broke while looking"),
    }
}

/// Only `body` is markup.
fn frame((state, label): (&str, &str), target: &str, headline: &str, body: &str, footer: &str) -> String {
    let lines = |text: &str| text.lines().filter(|line| !line.is_empty()).map(escaped).collect::<Vec<_>>().join("<br>");
    let target = escaped(target);
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <title>firsthand: {target}</title>\n<style>\n{style}</style>\n\
         <header class=\"{state}\"><p><b>{label}</b> {target}</p><h1>{}</h1></header>\n\
         <main>\n{body}</main>\n<footer>{}</footer>\n</html>\n",
        lines(headline),
        lines(footer),
        style = include_str!("page.css"),
    )
}

fn figure(picture: &[PictureBox]) -> String {
    if picture.is_empty() {
        return String::new();
    }
    let entry = |drawn: &PictureBox| {
        let label: String = inert(&drawn.label).chars().take(MAX_LABEL_CHARS).collect();
        json!([drawn.parent, label, drawn.retained_bytes, size(drawn.retained_bytes), count(drawn.objects)])
    };
    let data = script_data(&picture.iter().map(entry).collect::<Vec<_>>());
    format!(
        "<section><h2>Retained size</h2><p class=\"note\">Each box is as wide as what its objects keep alive, \
         and has that below it. Click a box to zoom in, and one above it to zoom out.</p>\
         <div id=\"picture\"></div><p id=\"caption\" aria-live=\"polite\"></p></section>\n\
         <script type=\"application/json\" id=\"boxes\">{data}</script>\n<script>\n{}</script>\n",
        include_str!("picture.js")
    )
}

/// In a script element only `<` can end the data.
fn script_data(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("it has only text keys").replace('<', "\\u003c")
}

fn escaped(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The markup of the first of many items, and a note if that is not all of them.
fn listed<T>(items: impl IntoIterator<Item = T>, markup: impl Fn(T) -> String) -> (String, &'static str) {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(MAX_ITEMS).map(markup).collect();
    (shown, if items.next().is_some() { "<p class=\"note\">The record lists more.</p>" } else { "" })
}

fn section<T>(title: &str, items: impl IntoIterator<Item = T>, markup: impl Fn(T) -> String) -> String {
    match listed(items, markup) {
        (shown, _) if shown.is_empty() => shown,
        (shown, note) => format!("<section><h2>{title}</h2>\n{shown}{note}</section>\n"),
    }
}

/// Every column but the last is of figures.
fn table<const N: usize>(title: &str, headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let (rows, note) =
        listed(rows, |row| format!("<tr>{}\n", row.map(|cell| format!("<td>{}", escaped(&cell))).concat()));
    let headings = headings.map(|heading| format!("<th>{heading}")).concat();
    section(title, (!rows.is_empty()).then_some(()), |()| format!("<table><tr>{headings}\n{rows}</table>{note}"))
}
