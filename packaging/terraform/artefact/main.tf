# Builds one node's artefact with pilotlight. docs/terraform.md describes it.

terraform {
  required_version = ">= 1.5"
  required_providers {
    external = {
      source  = "hashicorp/external"
      version = ">= 2.3"
    }
  }
}

locals {
  options = {
    server     = var.machine
    target     = var.target
    provider   = var.cloud
    modules    = length(var.modules) > 0 ? join(":", var.modules) : null
    agent      = var.agent
    report-url = var.report_url
    report-ca  = var.report_ca
    revision   = var.revision
  }
  built = data.external.build.result
}

data "external" "build" {
  program = concat(
    [var.program, "build", "--json"],
    [for name, value in local.options : "--${name}=${value}" if value != null],
    [for name, value in var.vars : "--env=${name}=${value}"],
    var.seal ? ["--seal"] : [],
    var.arguments,
    ["--", var.input],
  )
}

# The data source drops what a program that succeeds has written to stderr.
check "warnings" {
  assert {
    condition     = local.built.warnings == ""
    error_message = "pilotlight warns:\n${local.built.warnings}"
  }
}

check "secrets" {
  assert {
    condition     = local.built.clear_secrets == ""
    error_message = "The state holds ${local.built.clear_secrets} in the clear. ${var.seal ? "The warnings say why sealing cannot hide it." : "Sealing prevents that: set seal = true."}"
  }
}
