//! The searches, on heaps that are described in a few lines.

mod against_naive;
mod blame;
mod builder;
mod places;
mod shapes;
mod surveys;
mod verdicts;
