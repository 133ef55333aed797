output "name" {
  description = "The node's name. A resource that uses it is made only once the node has succeeded."
  value       = local.name
  depends_on  = [terraform_data.verdict]
}
