variable "input" {
  description = "A config directory, an inventory, or a file of user-data."
  type        = string
}

variable "machine" {
  description = "Which machine of the inventory to build."
  type        = string
  default     = null
}

variable "target" {
  description = "As --target, such as ignition."
  type        = string
  default     = null
}

variable "cloud" {
  description = "As --provider, such as hetzner."
  type        = string
  default     = null
}

variable "modules" {
  description = "Modules from cloud.d, strongest first."
  type        = list(string)
  default     = []
}

variable "vars" {
  description = "As --env. They are stored in the state, so give secrets in the environment or a SOPS file."
  type        = map(string)
  default     = {}
}

variable "agent" {
  description = "As --agent: none, baked, embed or a URL."
  type        = string
  default     = null
}

variable "report_url" {
  description = "The control plane."
  type        = string
  default     = null
}

variable "report_ca" {
  description = "The certificate of the control plane's private authority."
  type        = string
  default     = null
}

variable "seal" {
  description = "Encrypt the secrets with PILOTLIGHT_SEAL_KEY, so that the state holds none."
  type        = bool
  default     = false
}

variable "revision" {
  description = "As --revision. By default it is a digest of the node."
  type        = string
  default     = null
}

variable "arguments" {
  description = "Any other arguments of pilotlight build."
  type        = list(string)
  default     = []
}

variable "program" {
  description = "Where pilotlight is."
  type        = string
  default     = "pilotlight"
}

variable "accept_gzip" {
  description = "Say that you use content_base64, since content is empty if the artefact had to be compressed with gzip."
  type        = bool
  default     = false
}
