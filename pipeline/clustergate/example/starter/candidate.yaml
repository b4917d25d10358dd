# The fixed bot. After `clustergate run`, compare it with that run:
#   clustergate run --config candidate.yaml --policy compare.yaml --baseline latest
dataset: conversations.jsonl
system:
  name: support-bot-fixed
  callable: "app:answer_fixed"
  timeout_s: 10
concurrency: 8
evaluators:
  - {type: exact_match, criterion: exact_label, field: label}
metrics:
  - {id: latency_p50, type: quantile, source: latency_ms, quantile: 0.5}
