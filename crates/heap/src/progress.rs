/// Told how long work is going. `()` ignores it.
pub trait Progress: Send + Sync {
    /// A new phase starts, of `total` steps, or of an unknown number if that is 0.
    fn begin(&self, phase: &'static str, total: u64);
    fn advance(&self, steps: u64);
}

impl Progress for () {
    fn begin(&self, _: &'static str, _: u64) {}
    fn advance(&self, _: u64) {}
}
