# Makes apply wait for a node's first boot, and fail with it. docs/terraform.md describes it.

terraform {
  required_version = ">= 1.5"
}

locals {
  name = var.name != null ? var.name : var.node.name
  server = concat(
    ["--url=${var.node.report_url}"],
    var.node.report_ca != "" ? ["--ca-file=${var.node.report_ca}"] : [],
  )
}

# This lives as long as the machine does. The verdict is a resource of its own, since a failed one is made anew.
resource "terraform_data" "machine" {
  triggers_replace = [var.machine_id, local.name]
  input = {
    planned_at = plantimestamp()
    name       = local.name
    forget     = concat([var.program, "forget"], local.server, ["--"])
  }

  # The record would keep the next machine of this name from enrolling.
  provisioner "local-exec" {
    when        = destroy
    on_failure  = continue
    interpreter = self.input.forget
    command     = self.input.name
  }

  lifecycle {
    ignore_changes = [input["planned_at"]]

    precondition {
      condition     = local.name != ""
      error_message = "The config gives this node no host name, so tell the gate its name."
    }
  }
}

resource "terraform_data" "verdict" {
  triggers_replace = [terraform_data.machine.id, var.node.revision]

  # No shell runs: the command is only the last argument.
  provisioner "local-exec" {
    interpreter = concat(
      [var.program, "status", "--wait", "--timeout=${var.timeout}", "--revision=${var.node.revision}"],
      local.server,
      var.instance_id != null ? ["--instance-id=${var.instance_id}"] : [],
      var.accept_degraded ? ["--accept=degraded"] : [],
      # An earlier machine of this name may have succeeded with the same revision.
      var.is_running_already ? [] : ["--since=${terraform_data.machine.output.planned_at}"],
    )
    command = "--expect=${local.name}"
  }
}
