//! The control plane with 100,000 nodes, beside the same with 1,000.

use super::{Figure, amount, race, ratio};
use pilotlight_tests::programs::{self, output_of};
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{Server, storm};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const LARGE: usize = 100_000;
const SMALL: usize = 1_000;
const PEAK_OF_CHILD: &str = "
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
";

struct Site {
    project: Project,
    server: Server,
}

impl Site {
    fn with(nodes: usize) -> Self {
        let project = Project::new(&[]);
        assert_eq!(storm(&[&Server::start(&project, &[])], nodes, 100, &|_| ()).len(), nodes);
        // A new process, so that its peak of memory is that of reading.
        Self { server: Server::start(&project, &[]), project }
    }

    fn read_nodes(&self) -> Duration {
        let start = Instant::now();
        for index in (0..SMALL).step_by(5) {
            self.server.get(&format!("/api/v1/nodes/node-{index:05}"));
        }
        start.elapsed() / (SMALL as u32 / 5)
    }

    fn gate(&self, expected: usize) -> Duration {
        let names: Vec<String> = (0..expected).map(|index| format!("node-{index:05}")).collect();
        let mut gate = self.project.command();
        gate.args(["status", "--wait", "--json", "--url", &self.server.url]);
        gate.args(["--expect", &names.join(",")]).stdout(Stdio::null());
        let start = Instant::now();
        let run = gate.output().unwrap();
        // One node in a thousand has failed.
        assert_eq!((run.status.code(), run.stderr.len()), (Some(1), 0));
        start.elapsed()
    }
}

pub fn figures() -> Vec<Figure> {
    let (large, small) = (Site::with(LARGE), Site::with(SMALL));
    let one_node = race(9, [&mut || large.read_nodes(), &mut || small.read_nodes()]);
    let same_gate = race(9, [&mut || large.gate(SMALL), &mut || small.gate(SMALL)]);
    let larger_gate = race(5, [&mut || large.gate(10 * SMALL), &mut || large.gate(SMALL)]);
    let refresh = ["overview", "summaries?limit=100&order=urgency", "nodes/node-00007/details"];
    let bytes = refresh.map(|path| large.server.get(&format!("/api/v1/{path}")).len());

    let mut status = Command::new("python3");
    status.args(["-c", PEAK_OF_CHILD]).arg(programs::pilotlight());
    let client = output_of(status.args(["status", "--json", "--url", &large.server.url]));
    // The first release's `status` asks for all of them in one answer.
    large.server.get("/api/v1/nodes");
    let mut figures = vec![
        ratio("one node among 100,000 : among 1,000", one_node, 2.0),
        ratio("gate for 1,000 among 100,000 : among 1,000", same_gate, 2.0),
        ratio("gate for 10,000 : for 1,000", larger_gate, 12.0),
        amount("the page's refresh, kB", bytes.iter().sum::<usize>() as f64 / 1000.0, 100.0),
        amount("status --json, client's peak RSS, MiB", client.trim().parse().unwrap(), 100.0),
        amount("status --json, server's peak RSS, MiB", large.server.peak_mebibytes(), 100.0),
    ];
    figures.extend(inventory_reload());
    figures
}

fn inventory_reload() -> [Figure; 2] {
    let project = Project::new(&[]);
    let write = |own_id: &str| {
        let mut inventory =
            format!("machines:\n- {{addresses: [127.0.0.1], instance-id: {own_id}}}\n");
        for index in 0..LARGE as u32 {
            let address = std::net::Ipv4Addr::from((10 << 24) + index);
            inventory += &format!(
                "- {{hostname: node-{index}, addresses: [{address}], instance-id: m-{index}}}\n"
            );
        }
        project.write("new", inventory);
        std::fs::rename(project.path("new"), project.path("inventory")).unwrap();
    };
    write("old");
    let server = Server::start(&project, &["--inventory", "inventory"]);
    server.get("/api/v1/overview");
    write("new");
    let (start, mut slowest) = (Instant::now(), Duration::ZERO);
    let mut answer = String::new();
    while !answer.contains("new") {
        let asked = Instant::now();
        answer = server.get("/api/v0/cloud-init/scout/meta-data");
        slowest = slowest.max(asked.elapsed());
    }
    let reload = start.elapsed();
    server.get("/api/v1/overview");
    [
        ratio("slowest meta-data : reload of 100,000 machines", (slowest, reload), 0.5),
        amount("that reload, server's peak RSS, MiB", server.peak_mebibytes(), 110.0),
    ]
}
