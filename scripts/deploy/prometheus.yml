# SPDX-License-Identifier: MIT
rule_files:
  - alerts.yml
  - rules.yml

scrape_configs:
  - job_name: drmscope
    scrape_interval: 30s
    # `namespace`, `pod` and `container` are the tenant's, and not the exporter's own.
    honor_labels: true
    # Outside Kubernetes, put static_configs in place of all that follows.
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=drmscope
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      # A new pod has a new address. Naming the node keeps the series the same.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
