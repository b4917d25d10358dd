# What `clustergate run` does: call the system on every case, and score its outputs.
dataset: conversations.jsonl
system:
  name: support-bot
  callable: "app:answer"
  timeout_s: 10
concurrency: 8
evaluators:
  - {type: exact_match, criterion: exact_label, field: label}
metrics:
  - {id: latency_p50, type: quantile, source: latency_ms, quantile: 0.5}
