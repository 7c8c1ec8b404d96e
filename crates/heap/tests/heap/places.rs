//! Which differences between two heaps leave a place the same.

use firsthand_heap::{Graph, Places};
use firsthand_record::heap::RootKind;

use crate::builder::Heap;

/// The key, count and holding field of the views' one place, when each of `ways` leads to a view.
fn place(kind: RootKind, label: &str, first: &str, ways: &[&str]) -> (u64, u64, String) {
    let mut heap = Heap::new();
    let root = heap.object(first);
    heap.hold(kind, label, root);
    for way in ways {
        heap.chain(root, way);
    }
    let opened = heap.open();
    let places = Places::of(&opened, |type_id| heap.types()[type_id as usize].name == "View").unwrap();
    let [place] = places.all[..] else { panic!("{:?}", places.all) };
    (place.key, place.instances, places.holding_field(&place))
}

fn in_shop(ways: &[&str]) -> (u64, u64, String) {
    place(RootKind::StaticField, "static App.shop", "Shop", ways)
}

#[test]
fn the_inside_of_a_collection_or_delegate_makes_no_difference() {
    let (flat, nested) = ("open:List items:View[] []:View", "open:List tail:Segment slots:View[] []:View");
    let (key, ..) = in_shop(&[flat]);
    assert_eq!(in_shop(&[flat, nested]), (key, 2, "Shop.open".to_owned()));
    assert_eq!(
        in_shop(&["changed:Action target:View"]),
        in_shop(&["changed:Action list:Action[] []:Action target:View"])
    );
}

#[test]
fn another_field_is_another_place() {
    assert_ne!(in_shop(&["open:View"]).0, in_shop(&["closed:View"]).0);
    assert_ne!(in_shop(&["left:Pane view:View"]).0, in_shop(&["right:Pane view:View"]).0);
}

#[test]
fn neither_the_frame_of_a_local_nor_the_way_through_the_platform_makes_a_difference() {
    let local = |frame, first, way| place(RootKind::Stack, frame, first, &[way]).0;
    assert_eq!(local("local in Main", "List", "item:View"), local("local in Run", "List", "item:View"));
    assert_eq!(
        local("local", "LibraryHost", "app:Shop open:View"),
        local("local", "LibraryPool", "job:Shop open:View")
    );
}
