"""The methods that may decide. A test holds this list against the validation grid's results."""

VALIDATED_METHODS = frozenset(
    {
        "independent_mean/1",
        "independent_mean_difference/1",
        "clustered_mean/1",
        "clustered_mean_difference/1",
        "open_mean/1",
        "open_mean_difference/1",
        "independent_quantile/1",
        "clustered_quantile/1",
        "quantile_difference/1",
        "roc_auc/1",
        "roc_auc_difference/1",
    }
)
