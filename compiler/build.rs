fn main() {
    // `include_dir!` cannot tell cargo about files that are added to the library.
    println!("cargo:rerun-if-changed=library");
}
