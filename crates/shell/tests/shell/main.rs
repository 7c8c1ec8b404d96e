//! Footprints, against what bash and the real programs do.

mod corpus;
mod limits;
mod repository;
mod shop;
