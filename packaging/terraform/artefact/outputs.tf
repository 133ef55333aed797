output "content" {
  description = "The user-data, or the Ignition config."
  value       = local.built.content
  sensitive   = true

  # An empty value would boot a machine with no config at all.
  precondition {
    condition     = local.built.content != "" || var.accept_gzip
    error_message = "To fit this cloud, the artefact is gzip, which is no text. Use content_base64, and set accept_gzip = true."
  }
}

output "content_base64" {
  description = "The same in base64, for an argument such as user_data_base64."
  value       = local.built.content_base64
  sensitive   = true
}

output "warnings" {
  description = "What pilotlight has warned of, as text."
  value       = local.built.warnings
}

output "node" {
  description = "What the gate has to know."
  value = {
    name       = local.built.name
    revision   = local.built.revision
    report_url = local.built.report_url
    report_ca  = local.built.report_ca
  }
}
