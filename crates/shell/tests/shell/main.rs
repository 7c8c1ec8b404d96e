//! Footprints, against what bash and the real programs do.

mod corpus;
mod limits;
mod long_text;
mod repository;
mod shop;
