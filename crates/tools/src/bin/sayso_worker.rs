//! The worker alone, for this crate's tests. In the product, the `sayso` binary is its own worker.

fn main() {
    sayso_tools::work_if_asked();
}
