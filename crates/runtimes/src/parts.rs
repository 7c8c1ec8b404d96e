/// Cuts a slice into parts of these lengths, for threads to fill.
pub(crate) fn split<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|length| items.split_off_mut(..length).expect("the lengths add up to the whole")).collect()
}
