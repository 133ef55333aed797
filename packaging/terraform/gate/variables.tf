variable "node" {
  description = "The output of that name from the artefact module."
  type        = object({ name = string, revision = string, report_url = string, report_ca = string })

  validation {
    condition     = var.node.report_url != ""
    error_message = "This node would never report. Give the artefact an agent and a report_url."
  }
}

variable "machine_id" {
  description = "The id of the machine's resource. The gate waits for that resource, and again whenever its id changes."
  type        = string
}

variable "instance_id" {
  description = "The id that cloud-init sees on the machine. With it, no other machine's report can count."
  type        = string
  default     = null
}

variable "name" {
  description = "The machine's host name, if its config gives it none."
  type        = string
  default     = null
}

variable "timeout" {
  description = "How long to wait."
  type        = string
  default     = "30m"
}

variable "accept_degraded" {
  description = "Let a node pass that has only warnings."
  type        = bool
  default     = false
}

variable "is_running_already" {
  description = "Let a report from before this plan count, as when you add the gate to a machine that exists."
  type        = bool
  default     = false
}

variable "program" {
  description = "Where pilotlight is."
  type        = string
  default     = "pilotlight"
}
