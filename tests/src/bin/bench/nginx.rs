//! nginx on loopback, as the baseline for serving files.

use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{eventually, free_port};
use std::process::{Child, Command};

pub struct Nginx {
    child: Child,
    pub url: String,
}

impl Nginx {
    /// `root` is a directory of the project. It has `sendfile` on, as Debian's configuration does.
    pub fn start(project: &Project, root: &str) -> Self {
        let port = free_port();
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path tmp; "))
            .concat();
        let user = if nix::unistd::geteuid().is_root() { "user root;" } else { "" };
        let config = format!(
            "{user} daemon off; pid pid; worker_processes auto; error_log stderr; events {{}}
            http {{ access_log off; sendfile on; tcp_nopush on; {temporary} server {{ listen 127.0.0.1:{port}; root {root}; }} }}"
        );
        project.write("nginx.conf", config);
        let mut nginx = Command::new("/usr/sbin/nginx");
        let child = nginx.args(["-c", "nginx.conf", "-p"]).arg(project.path(".")).spawn().unwrap();
        eventually(|| std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        Self { child, url: format!("http://127.0.0.1:{port}") }
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        output_of(Command::new("kill").arg(self.child.id().to_string()));
        self.child.wait().unwrap();
    }
}
