//! The modules of `packaging/terraform` under real OpenTofu, with a guest as the machine.

use pilotlight_tests::guest::Guest;
use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{JOIN, SEAL_KEY, with_tokens};
use pilotlight_tests::{assert_contains, assert_lacks, repository};
use std::process::Command;

const SECRET: &str = "Zq7x-s3cret-value";
/// The machine's resource hands the user-data to the script below, which boots the guest with it.
const MAIN: &str = r#"
variable "seal" { default = true }
variable "generation" { default = 1 }
variable "timeout" { default = "2m" }
module "web" {
  source     = "./modules/artefact"
  input      = "inventory.yaml"
  machine    = "node-1"
  agent      = "baked"
  report_url = "http://127.0.0.1:8080"
  vars       = { GREETING = "it's $HOME" }
  seal       = var.seal
}
resource "terraform_data" "server" {
  triggers_replace = [sha256(module.web.content), var.generation]
  provisioner "local-exec" {
    command     = "printf %s \"$USER_DATA\" >new && mv new user-data"
    environment = { USER_DATA = module.web.content }
  }
}
module "gate" {
  source     = "./modules/gate"
  node       = module.web.node
  machine_id = terraform_data.server.id
  timeout    = var.timeout
  instance_id = "first"
}
"#;
const APPLY: &str = r#"pilotlight serve 2>server.log &
until ss -ltn | grep -q :8080; do sleep 0.1; done
tofu get >get.log
{ tofu apply -auto-approve -no-color && echo exit 0 || echo exit $?; } >apply.log 2>&1 &
applying=$!
until [ -e user-data ] || ! kill -0 $applying; do sleep 0.1; done
cp user-data "$guest/root/var/lib/cloud/seed/nocloud/" || { cat apply.log; exit 1; }
(cd "$guest" && "$@")
wait $applying
{ tofu plan -detailed-exitcode -no-color && echo exit 0 || echo exit $?; } >plan.log 2>&1
cp terraform.tfstate state
"#;

fn project(runcmd: &str) -> Project {
    let project = with_tokens();
    let config = format!("pilotlight: {{edition: 2}}\nruncmd: [{runcmd}]\n");
    project.write("config/cloud-config.yaml", config).write("main.tf", MAIN);
    project.write(
        "inventory.yaml",
        "config: config\nmachines: [{hostname: node-1}, {hostname: node-2}]",
    );
    // Its line endings get a warning.
    project
        .write("config/write_files/opt/a", "true\r\n")
        .write("config/write_files/opt/a.stat", "runcmd: true");
    project.symlink("modules", repository("packaging/terraform"));
    project
}

/// Lines of shell that set OpenTofu up to work without a registry.
fn preamble(project: &Project) -> String {
    let tofu = output_of(Command::new(repository("tests/fetch-conda")).arg("tofu"));
    let prefix = tofu.trim().strip_suffix("/bin/tofu").unwrap();
    format!(
        "guest=$PWD; {}export PATH={prefix}/bin:$PATH TF_CLI_CONFIG_FILE=$PWD/tofurc
export PILOTLIGHT_SEAL_KEY={SEAL_KEY} PILOTLIGHT_JOIN_TOKEN={JOIN} PILOTLIGHT_ADMIN_TOKEN=admin CLOUD_ENV_API_TOKEN={SECRET}
provider=$(echo {prefix}/plugins/*/hashicorp/external/*/*)
printf 'provider_installation {{ dev_overrides {{ \"hashicorp/external\" = \"%s\" }} }}' \"$provider\" >tofurc\n",
        project.as_reader()
    )
}

fn apply(project: &Project, then: &str) -> Guest {
    let guest = Guest::container();
    guest.bake_agent("/usr/bin").seed(b"");
    let script = format!("ip link set lo up; {}{APPLY}{then}", preamble(project));
    guest.boot_within(&["bash", "-c", &script, "apply"], &[]);
    guest
}

fn read(project: &Project, file: &str) -> String {
    std::fs::read_to_string(project.path(file)).unwrap()
}

#[test]
fn apply_waits_for_a_node_that_succeeds_and_its_state_has_no_secret() {
    let project = project("'echo \"$API_TOKEN $GREETING\" >/opt/got'");
    let replace = "{ tofu apply -auto-approve -no-color -var generation=2 -var timeout=2s || echo exit $?; } >replace.log 2>&1";
    let guest = apply(&project, replace);
    assert_eq!(guest.text("/opt/got"), format!("{SECRET} it's $HOME\n"));
    let applied = read(&project, "apply.log");
    for part in ["node-1  succeeded", "pilotlight warns:", "exit 0"] {
        assert_contains(&applied, part);
    }
    assert_lacks(&applied, "The state holds");
    assert_contains(&read(&project, "plan.log"), "No changes.");
    for secret in [SECRET, JOIN, SEAL_KEY] {
        assert_lacks(&(read(&project, "state") + &applied), secret);
    }
    // A new machine that never boots does not pass on the old one's success.
    let replaced = read(&project, "replace.log");
    assert_contains(&replaced, "has not reported");
    assert_contains(&replaced, "exit 1");
}

#[test]
fn apply_fails_with_a_node_that_fails_and_stays_failed() {
    let project = project("ls /absent, 'true'");
    apply(&project, "{ tofu apply -auto-approve -no-color || echo exit $?; } >again.log 2>&1");
    for log in ["apply.log", "again.log"] {
        assert_contains(&read(&project, log), "cannot access '/absent'");
        assert_contains(&read(&project, log), "exit 1");
    }
    assert_contains(&read(&project, "plan.log"), "module.gate.terraform_data.verdict is tainted");
}

#[test]
fn a_plan_names_clear_secrets_and_shows_errors() {
    let project = project("'echo $API_TOKEN'");
    let plan = format!(
        "{}tofu get >/dev/null; tofu plan -no-color -var seal=false 2>&1 || echo exit $?",
        preamble(&project)
    );
    let said = project.follow(&plan);
    assert_contains(&said, "The state holds the join token");
    assert_lacks(&said, SECRET);
    project.write("config/cloud-config.yaml", "timezone: Nowhere/Else\n");
    let said = project.follow(&plan);
    assert_contains(&said, "error[bad-value]");
    assert_contains(&said, "exit 1");
}
