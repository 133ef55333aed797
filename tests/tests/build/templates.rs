//! Jinja templates as input.

use pilotlight_tests::assert_contains;
use pilotlight_tests::project::{Project, Run};

const HEADER: &str = "## template: jinja\n#cloud-config\n";

fn build(body: &str, arguments: &[&str]) -> Run {
    let project = Project::new(&[]);
    project.write(
        "data.json",
        r#"{"v1": {"region": "fsn1"}, "ds": {"meta-data": {"local-hostname": "a.example"}}}"#,
    );
    project
        .write("t.yaml", format!("{HEADER}{body}"))
        .run(&[&["build", "t.yaml"], arguments].concat())
}

#[test]
fn instance_data_renders_at_build_time() {
    let body = "{% if region == 'fsn1' %}\nhostname: {{ ds.meta_data.local_hostname.split('.')[0] | upper }}\n{% endif %}\n";
    assert_eq!(build(body, &["--instance-data", "data.json"]).user_data()["hostname"], "A");
    build("hostname: {{ v1.zone }}", &["--instance-data", "data.json"])
        .refused("t.yaml:3:14", "template");
}

#[test]
fn only_a_plain_substitution_can_wait_for_the_boot() {
    let bodies = [
        "runcmd: ['{{ local_hostname | upper }}']",
        "runcmd: ['{{ v1.region }}']",
        "{% if local_hostname == 'a' %}\nruncmd: [a]\n{% endif %}",
        "users: ['{{ instance_id }}']",
        "write_files: [{path: '/{{ instance_id }}'}]",
    ];
    for body in bodies {
        let run = build(body, &["--target", "butane"]);
        assert_eq!(run.code, Some(1), "{body}");
        run.said("t.yaml:3:").said("error[template]");
    }
    build("apt: {a: '{{ v1.region }}'}", &["--target", "butane", "--skip", "apt"]).bytes();
    let raw =
        build("runcmd: ['{% raw %}{{ local_hostname }}{% endraw %}']", &["--target", "butane"]);
    assert_contains(raw.text(), "{{ local_hostname }}");
}

#[test]
fn cloud_init_gets_back_what_only_it_can_render() {
    let body = "hostname: {{ v1.region }}\n";
    assert_eq!(build(body, &[]).warned("t.yaml", "template").text(), format!("{HEADER}{body}"));
    build(body, &["--agent", "baked"]).refused("t.yaml:3:11", "template");
    let in_directory =
        Project::new(&[("cloud-config.yaml", &format!("{HEADER}{body}"))]).build(&[]);
    in_directory.refused("cloud-config.yaml:1:1", "template");
}

#[test]
fn a_runaway_template_hits_a_limit() {
    let loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
    build(loops, &["--target", "butane"]).said("error[limit]");
}
