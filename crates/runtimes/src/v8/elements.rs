//! The interfaces of a page's elements. A snapshot names an element by its tag, and has no prototype for most.

/// The tags whose interface is `HTML`, the tag with a capital, and `Element`.
const REGULAR: &str = "area audio base body button canvas data details dialog div embed font form frame head html input \
    label legend link map marquee menu meta meter object option output param picture pre progress script select slot \
    source span style table template time title track video";
const IRREGULAR: [(&str, &str); 22] = [
    ("a", "Anchor"),
    ("blockquote q", "Quote"),
    ("br", "BR"),
    ("caption", "TableCaption"),
    ("col colgroup", "TableCol"),
    ("datalist", "DataList"),
    ("del ins", "Mod"),
    ("dl", "DList"),
    ("fieldset", "FieldSet"),
    ("h1 h2 h3 h4 h5 h6", "Heading"),
    ("hr", "HR"),
    ("iframe", "IFrame"),
    ("img", "Image"),
    ("li", "LI"),
    ("ol", "OList"),
    ("optgroup", "OptGroup"),
    ("p", "Paragraph"),
    ("tbody tfoot thead", "TableSection"),
    ("td th", "TableCell"),
    ("textarea", "TextArea"),
    ("tr", "TableRow"),
    ("ul", "UList"),
];
const SVG: [&str; 20] = [
    "SVG",
    "Circle",
    "ClipPath",
    "Defs",
    "Ellipse",
    "Filter",
    "ForeignObject",
    "G",
    "Image",
    "Line",
    "LinearGradient",
    "Marker",
    "Mask",
    "Path",
    "Polygon",
    "Polyline",
    "Rect",
    "Text",
    "TSpan",
    "Use",
];

/// The interfaces of all those tags. A page has each, whether or not it has made such an element.
pub(super) fn all_interfaces() -> impl Iterator<Item = String> {
    let tags = IRREGULAR.iter().map(|(tags, _)| *tags).chain([REGULAR]).flat_map(str::split_whitespace);
    tags.chain(SVG).flat_map(interfaces)
}

/// All that an element with this tag is an instance of.
pub(super) fn interfaces(tag: &str) -> Vec<String> {
    let has_tag = |tags: &str| tags.split_whitespace().any(|listed| listed == tag);
    let own = match IRREGULAR.iter().find(|(tags, _)| has_tag(tags)) {
        Some((_, name)) => Some((*name).to_owned()),
        None => has_tag(REGULAR).then(|| tag[..1].to_uppercase() + &tag[1..]),
    };
    let mut names = match SVG.iter().find(|name| name.eq_ignore_ascii_case(tag)) {
        Some(name) => vec![format!("SVG{name}Element"), "SVGElement".to_owned()],
        None => own.map(|name| format!("HTML{name}Element")).into_iter().chain(["HTMLElement".to_owned()]).collect(),
    };
    names.extend(has_tag("audio video").then(|| "HTMLMediaElement".to_owned()));
    names.extend(["Element", "Node", "EventTarget"].map(str::to_owned));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_has_its_interface() {
        let first = ["div", "li", "ul", "h2", "path", "shop-cart"].map(|tag| interfaces(tag).remove(0));
        assert_eq!(
            first,
            [
                "HTMLDivElement",
                "HTMLLIElement",
                "HTMLUListElement",
                "HTMLHeadingElement",
                "SVGPathElement",
                "HTMLElement"
            ]
        );
    }
}
