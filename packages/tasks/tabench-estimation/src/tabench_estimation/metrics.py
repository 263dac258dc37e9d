"""The metrics of both tasks."""

from tabench import Metric

METRICS = (
    Metric("feasible", "1 if the estimate was accepted, and otherwise 0."),
    Metric("heldout_rmse", "RMSE against the held-out counts, over periods and sensors."),
    Metric("heldout_floor", "The same for the true demand: the noise floor.", headline=True),
    Metric("heldout_flow_rmse", "RMSE against the true mean flows of the held-out links."),
    Metric("observed_rmse", "RMSE against the observed counts.", headline=True),
    Metric("observed_floor", "The same for the true demand."),
    Metric("observed_mean_rmse", "RMSE against the observed counts' mean over periods."),
    Metric("claim_error", "The estimator's own value of observed_mean_rmse, less the certified."),
    Metric("od_rmse", "RMSE against the true demand, over all pairs of zones.", headline=True),
    Metric("od_nrmse", "od_rmse over the mean true demand of a pair."),
    Metric("total_demand_error", "The signed relative error in the number of trips."),
    Metric("unseen_pairs", "Unknowns that no observed sensor sees."),
    Metric("confounded_pairs", "Unknowns that the sensors see exactly as they see another."),
    Metric("identifiable", "1 if mean counts identify the demand locally, by the rank test."),
    Metric("heldout_log_likelihood", "Of draws: the mean ln p of one held-out count."),
    Metric("heldout_crps", "Of draws: the mean CRPS of the held-out counts."),
    Metric("heldout_coverage", "Of draws: the share of held-out counts in their 95% intervals."),
    Metric("heldout_interval_score", "Of draws: the mean interval score of those intervals."),
    Metric("od_crps", "Of draws: the mean CRPS of the true demand."),
    Metric("od_coverage", "Of draws: the share of true cells in their 95% intervals."),
    Metric("od_interval_score", "Of draws: the mean interval score of those intervals."),
)
GAP = Metric("assignment_gap", "The certified relative gap of the harness's own assignment.")
