//! Graphs and stream capture.
//!
//! A call that takes data for edges has the plain name in runtime 13, and a numbered one in runtime 12 and
//! the driver. Their plain names are the older calls without it.

pub mod any_node;
mod capture;
mod conditional_node;
mod copy_node;
mod edges;
pub mod executable;
pub mod kernel_node;
pub mod memory_node;
pub mod parameters;
pub mod simple_node;
mod structure;
mod user_object;

use crate::api::Section;

pub static SECTIONS: &[&Section] = &[
    &capture::SECTION,
    &structure::SECTION,
    &edges::SECTION,
    &any_node::SECTION,
    &kernel_node::SECTION,
    &copy_node::SECTION,
    &memory_node::SECTION,
    &simple_node::SECTION,
    &conditional_node::SECTION,
    &executable::SECTION,
    &user_object::SECTION,
];
