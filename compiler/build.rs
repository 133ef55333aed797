fn main() {
    // `include_dir!` cannot tell cargo about files that are added to these.
    println!("cargo:rerun-if-changed=library");
    println!("cargo:rerun-if-changed=starter");
}
