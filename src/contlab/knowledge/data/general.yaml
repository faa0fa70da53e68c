credit: Written by a language model.

playbooks:
  - id: how-the-run-ended
    title: Whether a run finished, failed or is still going
    domains: [general, preference_tuning, reinforcement_learning]
    sources: [tuning-playbook-length]
    rules:
      - ran-out-of-memory
      - ran-out-of-time
      - command-failed
      - failed-for-memory
      - failed-for-time
      - failed-with-nan
      - failed
      - machine-taken-away
      - still-running
      - stopped-early
      - short-and-fresh
      - was-pruned

  - id: top-1-review
    title: Review of a classifier that reports top-1 accuracy
    domains: [image_classification]
    recognise:
      - val.top_k_accuracy.points > 0 and val.accuracy.points > 0
      - val.accuracy.stem == "top1" or val.accuracy.stem == "acc1" or val.accuracy.stem == "acc_1"
      - val.accuracy.stem == "acc_1_ema"
    fallback: true
    primary: [accuracy]
    sources: [cs231n-babysitting]
    rules: []

  - id: any-training-run
    title: Review of a training run of any kind
    domains: [general]
    sources: [tuning-playbook-curves]
    primary: [loss, perplexity, regression_error, map, map50, ndcg, mrr, f1, roc_auc, accuracy, error_rate, correlation, overlap, text_overlap]
    rules:
      - loss-became-nan
      - validation-became-nan
      - gradients-became-nan
      - both-curves-rose
      - training-loss-blew-up
      - worse-than-chance
      - high-from-the-start
      - isolated-nan
      - validation-is-nan
      - nothing-held-out
      - overfit-but-score-rises
      - overfit-from-the-start
      - validation-turned
      - later-trees-lose-ground
      - validation-worsened
      - last-evaluation-is-worse
      - training-loss-spiked
      - never-learned-at-a-tiny-rate
      - never-learned-too-slow
      - never-learned
      - improving-in-a-straight-line
      - improving-at-the-end
      - levelled-off-while-training-improves
      - levelled-off
      - validation-swings
      - worse-than-its-parent
      - code-changed

metric_rules:
  - id: ran-out-of-memory
    title: The command ran out of memory
    finding: out_of_memory
    when: [run.ending == "out_of_memory"]
    summary: "The command ran out of memory. Its last output: {run.last_output}"
    evidence: [run.exit_code, training.last]
    interventions: [lower-batch-size, accumulate-gradients, shorten-sequences, shrink-model]
    sources: [transformers-trainer]

  - id: ran-out-of-time
    title: The command was stopped at its time limit
    finding: timed_out
    when: [run.ending == "timed_out"]
    summary: The command was stopped at its time limit, after {run.seconds} seconds, so its curves are unfinished.
    evidence: [run.seconds, training.last]
    sources: [tuning-playbook-length]

  - id: machine-taken-away
    title: The job was cut short by its machine or its scheduler
    finding: incomplete
    when: [run.ending == "preempted" or run.ending == "lost"]
    summary: >-
      The job was cut short ({run.ending}), so its curves are unfinished. That says nothing about
      its parameters.
    evidence: [training.last]
    sources: [tuning-playbook-length]

  - id: command-failed
    title: The command failed
    finding: crashed
    when: [run.ending == "crashed"]
    summary: "The command failed, so its curves are unfinished. Its last output: {run.last_output}"
    evidence: [run.exit_code, training.last]
    sources: [karpathy-recipe]

  - id: failed-for-memory
    title: The run failed for want of memory
    finding: run_failed
    when: [run.cause == "out_of_memory"]
    summary: &failure "The run failed: {run.reason}. Its last words: {run.last_words}"
    evidence: &ending [run.exit_code, training.last, primary.last]
    interventions: [lower-batch-size, accumulate-gradients, shorten-sequences, shrink-model]
    sources: [transformers-trainer]

  - id: failed-for-time
    title: The run failed at its time limit
    finding: run_failed
    when: [run.cause == "timed_out"]
    summary: *failure
    evidence: *ending
    interventions: [train-less]
    sources: [tuning-playbook-length]

  - id: failed-with-nan
    title: The run failed with NaN
    finding: run_failed
    when: [run.cause == "nan"]
    summary: *failure
    evidence: *ending
    interventions: [lower-learning-rate, clip-gradients]
    sources: [tuning-playbook-instability]

  - id: failed
    title: The run failed
    finding: run_failed
    when: [run.state == "failed"]
    summary: *failure
    evidence: *ending
    interventions: [mend-the-command]
    sources: [karpathy-recipe]

  - id: still-running
    title: The run has not ended
    finding: incomplete
    severity: note
    when: [run.state == "running"]
    summary: >-
      The run has recorded no end: it is still going, unless it was killed without a word. What is said
      of it holds only so far.
    evidence: [training.last, primary.last]
    sources: [tuning-playbook-length]

  - id: stopped-early
    title: The run was stopped before its end
    finding: incomplete
    severity: note
    when: [run.state == "stopped"]
    summary: The run was stopped before its end, so its last value is no result.
    evidence: [training.last, primary.last]
    sources: [tuning-playbook-length]

  - id: short-and-fresh
    title: The log is short of its planned length, and was written a moment ago
    finding: incomplete
    severity: note
    basis: hypothesis
    when: [run.reached < run.planned, run.silent_minutes < 30]
    summary: >-
      The log ends at {run.step_name} {run.reached} of {run.planned}, and was written in the last half hour,
      so the run may still be going. A fresh copy of a run that stopped early looks the same.
    evidence: [run.reached, run.planned]
    sources: [tuning-playbook-length]

  - id: was-pruned
    title: The trial was stopped because it was behind the best run
    finding: pruned
    severity: note
    when: [run.state == "pruned"]
    summary: >-
      The trial was stopped early because it was behind the best run. It did not fail, but its last
      value does not count.
    evidence: [primary.last]
    sources: [tuning-playbook-search]

  - id: loss-became-nan
    title: The training loss became NaN or infinite and stayed so
    finding: diverged
    when: [training.broken_at_end >= 1]
    summary: >-
      Training diverged: {training.name} is {training.broke} at {run.step_name} {training.broke_step},
      and no real value follows.
    step: training.broke_step
    evidence: [training.last, training.broke, train.grad_norm.broke]
    sources: [tuning-playbook-instability]

  - id: validation-became-nan
    title: The validation metric became NaN or infinite and stayed so
    finding: diverged
    when: [primary.points >= 1, primary.broken_at_end >= 1]
    unless: [primary.broken_at_end == 1 and training.rise <= 3 * training.noise]
    summary: >-
      Training diverged: {primary.name} was {primary.last} at {run.step_name} {primary.last_step}, and
      has no real value from {run.step_name} {primary.broke_step} on.
    step: primary.broke_step
    evidence: [primary.last, primary.broke]
    sources: [tuning-playbook-instability]

  - id: gradients-became-nan
    title: The gradient norm became NaN or infinite and stayed so
    finding: diverged
    when: [train.grad_norm.broken_at_end >= 3]
    unless: [training.late_gain > 2 * training.noise]
    summary: >-
      Training diverged: {train.grad_norm.name} has no real value from {run.step_name}
      {train.grad_norm.broke_step} on, so later updates were lost or harmful.
    step: train.grad_norm.broke_step
    evidence: [train.grad_norm.broke, training.last]
    sources: [tuning-playbook-instability]

  - id: both-curves-rose
    title: Training and validation both got worse
    finding: diverged
    when:
      - run.evaluations >= 3 and primary.side != "train"
      - training.rise > 1.5 * training.noise and training.rise > 0.01
      - primary.rise > 1.5 * primary.noise and primary.rise > 0.01
      - training.rise / training.noise + primary.rise / primary.noise > 6
    unless:
      # A memorised training set: its loss wobbles near zero while validation overfits.
      - training.late < 0.1 * training.first and training.last < 0.3 * val.loss.last
      - &all-but-recovered training.rise < 0.15 * training.excursion and training.rise < 0.3
      - training.direction == "min" and training.last - training.best < 0.04 * (training.first - training.best)
      - primary.rise < 0.03 and primary.rise < primary.gain + 0.01 and training.rise < 0.5
    summary: >-
      Training diverged: {primary.name} went from {primary.best} at {run.step_name} {primary.best_step}
      to {primary.last}, and {training.name} got worse too, from {training.best} to {training.last}.
      That is not overfitting.
    step: primary.best_step
    evidence: [primary.best, primary.last, training.best, training.worst, training.last]
    sources: [tuning-playbook-instability, tuning-playbook-curves]

  - id: training-loss-blew-up
    title: The training loss rose and did not come back
    finding: diverged
    when:
      - training.rise > 4 * training.noise and training.rise > 0.05
      - training.rise > 0.5 or primary.side == "train" or run.evaluations < 3
    unless:
      - training.late < 0.1 * training.first and training.direction == "min"
      - *all-but-recovered
      - training.metric == "adversarial_loss"
      - training.rise < 1.5 and primary.side != "train" and primary.rise <= primary.noise
    summary: >-
      Training diverged: {training.name} was {training.best} at {run.step_name} {training.best_step},
      and ended at {training.last}.
    step: training.best_step
    evidence: [training.best, training.worst, training.last]
    log: Log the training loss at three or more steps.
    sources: [tuning-playbook-instability, tuning-playbook-curves]

  - id: worse-than-chance
    title: Validation loss is best at the first evaluation, and far above that of guessing
    finding: learning_rate_too_high
    when:
      - val.loss.points >= 2
      - val.loss.best_step == val.loss.first_step or val.loss.gain <= val.loss.noise
      - val.loss.best > 1.5 * run.chance_loss > 0
    unless: [run.own_loop == 1 and gradients.jitter < 0.03 and any.grad_norm.late > 5 * any.grad_norm.first > 5]
    summary: >-
      The learning rate is too high: {val.loss.name} was already {val.loss.first} at its first
      evaluation and did not come down, while an untrained model scores about {run.chance_loss}.
    step: val.loss.first_step
    evidence: [val.loss.first, val.loss.last, training.first]
    sources: [cs231n-babysitting, tuning-playbook-instability]

  - id: high-from-the-start
    title: Validation loss is best at the first evaluation, and high for a classifier
    finding: learning_rate_too_high
    basis: hypothesis
    when:
      - val.loss.points >= 3
      - val.loss.best_step == val.loss.first_step
      - val.loss.first > 3 or (val.loss.first > 1 and val.roc_auc.points > 0)
    unless:
      - val.loss.first <= 1.5 * run.chance_loss
      - val.regression_error.points > 0
      - val.loss.worst < 1.02 * val.loss.first
    summary: >-
      The learning rate is probably too high: {val.loss.name} was {val.loss.first} at its first
      evaluation and never better. Guessing scores 0.69 on 2 classes and 2.3 on 10; a `num_classes`
      parameter would settle it.
    step: val.loss.first_step
    evidence: [val.loss.first, val.loss.last, training.first]
    sources: [cs231n-babysitting, tuning-playbook-instability]

  - id: isolated-nan
    title: A NaN or an infinity in a run that trained on
    finding: isolated_nan
    severity: note
    when: [training.broken > 0 or primary.points > 0 and primary.broken > 0 or train.grad_norm.broken > 0]
    unless_found: [diverged]
    summary: >-
      The log holds a NaN or an infinity, but training went on. Those points are left out of the review.
    evidence: [training.broke, primary.broke, train.grad_norm.broke]
    sources: [tuning-playbook-instability]

  - id: validation-is-nan
    title: Every validation value is NaN
    finding: no_validation
    when: [run.evaluations == 0, primary.side != "train", primary.broken > 0]
    unless_found: [diverged]
    summary: >-
      Every value of {primary.name} is NaN or a stand-in for it, so nothing shows how the model does
      on new data. Look for validation examples with no labels, or an overflow in half precision.
    evidence: [primary.broke, training.last]
    sources: [tuning-playbook-curves]

  - id: nothing-held-out
    title: The log has no validation values
    finding: no_validation
    when: [run.evaluations == 0, training.points > 0 or primary.points > 0]
    unless_found: [run_failed]
    summary: >-
      The log holds no validation values, so nothing shows how the model does on new data, and
      overfitting would go unseen.
    evidence: [training.first, training.best, training.last, primary.last]
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: overfit-but-score-rises
    title: Validation loss rises while a validation score still improves
    finding: overfit
    basis: hypothesis
    when:
      - primary.family == "loss" and primary.side != "train"
      - primary.rise > 3.2 * primary.noise and primary.rise > 0.015
      - score.best_step > primary.best_step
      - score.gain_since_best > 0.005 and score.rise <= score.noise
      - score.gain_since_best > score.noise or score.best_step == score.last_step
    unless_found: [diverged]
    summary: >-
      {primary.name} rose from {primary.best} at {run.step_name} {primary.best_step} to {primary.last},
      but {score.name} went on improving, from {score.at_best} to {score.best} at {run.step_name}
      {score.best_step}. The model may only be growing overconfident, so decide which of the two
      matters before choosing a checkpoint.
    step: primary.best_step
    evidence: [primary.best, primary.last, score.at_best, score.best, score.last]
    interventions: [choose-the-metric, raise-weight-decay, raise-dropout, smooth-labels, shrink-trees]
    sources: [tuning-playbook-curves]

  - id: overfit-from-the-start
    title: Validation is best at the first evaluation, while training improves
    finding: overfit
    when:
      - primary.side != "train" and primary.best_step == primary.first_step
      - primary.rise > 3.2 * primary.noise and primary.rise > 0.015
      - training.gain_since_best > training.noise
    unless_found: [diverged]
    summary: >-
      Overfit from the first evaluation: {primary.name} went from {primary.best} at {run.step_name}
      {primary.best_step} to {primary.last}, while {training.name} went from {training.at_best} to
      {training.last}. The best model may lie before the first evaluation.
    step: primary.best_step
    evidence: [primary.best, primary.last, training.at_best, training.last]
    interventions: [lower-learning-rate, raise-weight-decay, stop-at-best-step, raise-dropout, shrink-trees, shrink-model]
    sources: [tuning-playbook-curves, tuning-playbook-length]

  - id: validation-turned
    title: Validation gets worse beyond its noise after its best step, while training does not
    finding: overfit
    when:
      - validation.rise > 3.2 * validation.noise and validation.rise > 0.015
      - >-
        validation.worse_for >= 2 or validation.points < 8
        or validation.points < 20 and validation.rise_before_last > 0.15 * validation.rise
      - training.gain_since_best > -2 * training.noise or training.late < 0.1 * training.first
    unless: &recovering [primary.rise < 0.15 * primary.excursion and primary.better_for >= 2]
    unless_found: [diverged]
    summary: >-
      Overfit after {run.step_name} {primary.best_step}: {primary.name} went from {primary.best} there
      to {primary.last} at {run.step_name} {primary.last_step}, while {training.name} went from
      {training.at_best} to {training.last}.
    step: primary.best_step
    evidence: [primary.best, primary.last, training.at_best, training.last]
    log: Log the training loss and a validation metric, each at three or more steps.
    interventions:
      [stop-at-best-step, raise-weight-decay, raise-dropout, shrink-trees, lower-learning-rate, enlarge-leaves,
       strengthen-augmentation, shrink-model, subsample-rows, add-data]
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: later-trees-lose-ground
    title: A booster's validation metric slips for the rest of the run, while training improves
    finding: overfit
    # Each round adds to the same model, so its curve has little noise to hide a small loss in.
    when:
      - run.model == "trees" and validation.points >= 8 and validation.best_at < 0.7
      - validation.rise > 0.01 and validation.rise_before_last > 0.008
      - training.gain_since_best > 0.01
    unless_found: [diverged]
    summary: >-
      Overfit after {run.step_name} {primary.best_step}: later trees took {primary.name} from
      {primary.best} to {primary.last}, while {training.name} went from {training.at_best} to
      {training.last}.
    step: primary.best_step
    evidence: [primary.best, primary.last, training.at_best, training.last]
    interventions: [stop-at-best-step, shrink-trees, lower-learning-rate, enlarge-leaves, subsample-rows]
    sources: [xgboost-tuning]

  - id: validation-worsened
    title: Validation gets worse, and the training loss cannot say why
    finding: validation_worsened
    when:
      - primary.side != "train"
      - primary.rise > 3.2 * primary.noise and primary.rise > 0.015
      - primary.worse_for >= 2 or primary.points < 8 or primary.points < 20 and primary.rise_before_last > 0.15 * primary.rise
    unless: *recovering
    unless_found: [diverged, overfit]
    summary: >-
      {primary.name} went from {primary.best} at {run.step_name} {primary.best_step} to {primary.last}.
      The log does not show whether that is overfitting or unstable training.
    step: primary.best_step
    evidence: [primary.best, primary.last]
    sources: [tuning-playbook-curves]

  - id: last-evaluation-is-worse
    title: Only the last evaluation is worse
    finding: validation_worsened
    severity: note
    basis: hypothesis
    when:
      - primary.side != "train" and 8 <= primary.points < 20
      - primary.rise > 3.2 * primary.noise and primary.rise > 0.015
    unless: *recovering
    unless_found: [diverged, overfit]
    summary: >-
      {primary.name} ended at {primary.last}, against {primary.best} at {run.step_name} {primary.best_step}.
      Only the last evaluation is that much worse, so it may be chance or the start of a turn.
    step: primary.last_step
    evidence: [primary.best, primary.last]
    sources: [tuning-playbook-curves]

  - id: training-loss-spiked
    title: The training loss spiked and recovered
    finding: loss_spike
    when: [training.spikes >= 1, training.spike > 0.25 * training.first]
    unless:
      # Among thousands of batches that are all but learnt, a few are hard.
      - >-
        training.points >= 1000 and training.late < 0.1 * training.first
        and training.spike < 0.6 * training.first
    unless_found: [diverged]
    summary: >-
      {training.name} spiked to {training.spike} at {run.step_name} {training.spike_step} and
      recovered (spikes in all: {training.spikes}).
    step: training.spike_step
    evidence: [training.spike, training.last, train.grad_norm.spike]
    sources: [tuning-playbook-instability]

  - id: never-learned-at-a-tiny-rate
    title: The run never learns, and its rate is tiny
    finding: plateau
    when:
      - primary.points >= 4 and primary.gain < 0.02 and training.gain < 0.03
      - param.learning_rate <= 0.0001 and primary.setback < 0.0002 or param.learning_rate <= 0.000001
    unless:
      - score.last_share > 0.98
      # It had learnt before this log began, as when a run is resumed. Top-5 implies many classes.
      - &already-good val.accuracy.first_share > 0.5 and val.top_k_accuracy.points > 0
    unless_found: [diverged, overfit, learning_rate_too_high, run_failed, pruned]
    summary: >-
      The run barely learned: {primary.name} went from {primary.first} to {primary.last}. Check the
      learning rate first, since {param.learning_rate} may be far too small to move this model.
    evidence: [primary.first, primary.last, training.first, training.last, param.learning_rate]
    interventions: [raise-learning-rate, train-longer, lower-weight-decay, overfit-one-batch]
    sources: [cs231n-babysitting, tuning-playbook-length]

  - id: never-learned-too-slow
    title: The run never learns, but creeps the right way
    finding: plateau
    when:
      - primary.points >= 4 and primary.gain < 0.02
      - training.gain < 0.03
      - primary.better_for >= 0.7 * primary.points
    unless_found: [diverged, overfit, learning_rate_too_high]
    summary: >-
      The run barely learned: {primary.name} crept from {primary.first} to {primary.last}, a little at
      each evaluation. The steps look far too small.
    evidence: [primary.first, primary.last, training.first, training.last]
    interventions: [raise-learning-rate, train-longer, lower-weight-decay, overfit-one-batch]
    sources: [cs231n-babysitting, tuning-playbook-length]

  - id: never-learned
    title: The run never learns
    finding: plateau
    when:
      - primary.points >= 4
      - primary.gain < 0.02 or primary.gain < 3.5 * primary.noise
      - training.gain < 0.03 or training.gain < 3.5 * training.noise
    unless:
      - primary.gain > 0.2 or training.gain > 0.2 or score.last_share > 0.98 or training.metric == "adversarial_loss"
      - *already-good
    unless_found: [diverged, overfit, validation_worsened, run_failed, pruned]
    summary: >-
      The run never learned: {primary.name} was {primary.first} at first and {primary.last} at the end,
      and the training curve is flat too.
    evidence: [primary.first, primary.last, training.first, training.last]
    log: Log the training loss at four or more steps.
    interventions: [raise-learning-rate, lower-learning-rate, lower-weight-decay, overfit-one-batch]
    sources: [cs231n-babysitting]

  - id: improving-in-a-straight-line
    title: Still improving at the end, almost as fast as at the start
    finding: still_improving
    severity: note
    when:
      - primary.late_gain > 2 * primary.noise or primary.better_for >= 4
      - primary.late_gain > 0.004 and primary.late_gain > 0.18 * primary.gain
      - primary.best_at > 0.7 and primary.rise <= primary.noise
    unless: [run.early_stopping == 1]
    unless_found: [diverged, overfit, validation_worsened, plateau]
    summary: >-
      {primary.name} was still improving at the end, from {primary.first} to {primary.last}, and had
      hardly slowed. The run is far from converged.
    step: primary.last_step
    evidence: [primary.first, primary.best, primary.last]
    interventions: [raise-learning-rate, train-longer]
    sources: [cs231n-babysitting, tuning-playbook-curves]

  - id: improving-at-the-end
    title: Still improving at the end
    finding: still_improving
    severity: note
    when:
      - primary.late_gain > 0.004 and primary.rise <= primary.noise
      - >-
        primary.late_gain > primary.noise and primary.half_gain > 2 * primary.noise and primary.best_at > 0.7
        or primary.better_for >= 4 or primary.better_for == primary.points - 1
    unless: [run.early_stopping == 1]
    unless_found: [diverged, overfit, validation_worsened, plateau]
    summary: >-
      {primary.name} was still improving at the end: its best, {primary.best}, came at {run.step_name}
      {primary.best_step} of {primary.last_step}.
    step: primary.best_step
    evidence: [primary.first, primary.best, primary.last]
    interventions: [train-longer, raise-learning-rate]
    sources: [tuning-playbook-curves, tuning-playbook-length]

  - id: levelled-off-while-training-improves
    title: Validation gains nothing over the second half of the run, while training does
    finding: plateau
    severity: note
    when:
      - validation.points >= 6
      - validation.half_gain < 0.01 or validation.half_gain < 2 * validation.noise and validation.half_gain < 0.08
      - training.half_gain > 0.15 and training.half_gain > 2 * training.noise
    unless_found: [diverged, overfit, validation_worsened, still_improving]
    summary: >-
      {primary.name} levelled off over the second half of the run, and ended at {primary.last} (best
      {primary.best}, at {run.step_name} {primary.best_step}). {training.name} went on improving, so more
      steps would only fit the training data.
    step: primary.best_step
    evidence: [primary.first, primary.best, primary.last, training.last]
    interventions: [raise-weight-decay, raise-dropout, shrink-trees, lower-learning-rate, enlarge-leaves, add-data]
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: levelled-off
    title: No gain beyond noise over the second half of the run
    finding: plateau
    severity: note
    when:
      - primary.points >= 6
      - primary.half_gain < 0.01 or primary.half_gain < 2 * primary.noise and primary.half_gain < 0.08
    unless_found: [diverged, overfit, validation_worsened, still_improving]
    summary: >-
      {primary.name} levelled off: it gained little or nothing over the second half of the run, and
      ended at {primary.last} (best {primary.best}, at {run.step_name} {primary.best_step}).
    step: primary.best_step
    evidence: [primary.first, primary.best, primary.last]
    interventions: [lower-learning-rate, grow-model, decay-learning-rate]
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: validation-swings
    title: Validation swings widely from one evaluation to the next
    finding: unstable
    severity: note
    when: [primary.side != "train", primary.points >= 8, primary.noise > 0.15]
    unless_found: [diverged]
    summary: >-
      {primary.name} swings by about {primary.noise:%} between evaluations, so its best value,
      {primary.best}, is partly luck, and smaller faults could hide in it.
    evidence: [primary.best, primary.last]
    sources: [tuning-playbook-curves]

  - id: worse-than-its-parent
    title: A follow-up ends worse than the run that it came from
    finding: worse_than_parent
    severity: note
    when: [change.gain < -0.01, change.gain < -3 * change.noise]
    unless_found: [diverged, run_failed, incomplete, pruned]
    summary: >-
      {primary.name} ended at {primary.last}, against the parent's {parent.primary.last}. That is one seed
      of each.
    evidence: [parent.primary.last, primary.last]
    sources: [tuning-playbook-variance]

  - id: code-changed
    title: The code changed between a run and its follow-up
    finding: code_changed
    severity: note
    when: [change.code >= 1]
    summary: >-
      {change.code.files} changed since the parent ran, so a difference between the two runs cannot
      be credited to a parameter.
    evidence: [change.code]
    sources: [tuning-playbook-variance]

interventions:
  - id: lower-batch-size
    title: Use smaller batches
    findings: [out_of_memory]
    action: experiment.queue_run
    knob: batch_size
    direction: decrease
    effect: Each step needs less memory.
    risk: Updates are noisier, and the learning rate may need tuning again.
    sources: [transformers-trainer, tuning-playbook-length]

  - id: train-less
    title: Train for fewer steps, or raise `timeout`
    findings: [timed_out]
    action: experiment.queue_run
    knob: training_length
    direction: decrease
    effect: The run finishes within its time limit.
    risk: It may end before it converges.
    sources: [tuning-playbook-length]

  - id: mend-the-command
    title: Read the command's output, and get a very short run to finish first
    findings: [crashed]
    effect: A fault in the code or the data is found before any tuning is spent on it.
    risk: A short run does not show a fault that comes late.
    sources: [karpathy-recipe]

  - id: add-data
    title: Add training data
    findings: [overfit, memorised, generalisation_gap, missed_objects]
    effect: Validation improves, more surely than with any regulariser.
    risk: It is the slowest and dearest remedy.
    sources: [karpathy-recipe]

  - id: stop-at-best-step
    title: Stop near the best step
    findings: [overfit, validation_worsened]
    action: experiment.queue_run
    knob: training_length
    direction: to_best_step
    effect: The run ends with about the best validation value that this one passed through.
    risk: A schedule that depends on the run's length changes too, which moves the best step.
    sources: [tuning-playbook-length]

  - id: raise-weight-decay
    title: Raise weight decay
    findings: [overfit, memorised, generalisation_gap]
    action: experiment.queue_run
    knob: weight_decay
    direction: increase
    effect: Validation turns later and less, and the gap to training narrows.
    risk: Too much underfits, and both curves get worse.
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: raise-dropout
    title: Raise dropout
    findings: [overfit, memorised]
    action: experiment.queue_run
    knob: dropout
    direction: increase
    effect: The gap between training and validation narrows.
    risk: Training needs more steps.
    sources: [tuning-playbook-curves, cs231n-babysitting]

  - id: lower-learning-rate
    title: Lower the learning rate
    findings: [diverged, learning_rate_too_high, loss_spike, unstable, overfit, validation_worsened, plateau]
    action: experiment.queue_run
    knob: learning_rate
    direction: decrease
    effect: The curves are steadier, and settle at a better value.
    risk: Progress is slower, so the run may end before it converges.
    sources: [tuning-playbook-instability, cs231n-babysitting]

  - id: shrink-model
    title: Use a smaller model or adapter
    findings: [overfit, out_of_memory]
    action: experiment.queue_run
    knob: capacity
    direction: decrease
    effect: The model has less room to memorise, and needs less memory.
    risk: A large model with more regularisation is often better than a small one.
    sources: [tuning-playbook-curves]

  - id: smooth-labels
    title: Smooth the labels
    findings: [overfit]
    action: experiment.queue_run
    knob: label_smoothing
    direction: increase
    effect: Predictions grow less extreme, so validation loss rises less.
    risk: A loss computed on smoothed labels cannot be compared with one that is not.
    sources: [tuning-playbook-curves]

  - id: choose-the-metric
    title: Review again by the metric that you care about, with --metric
    findings: [overfit]
    effect: The best step is chosen for the use that the model will have.
    risk: A model chosen by a score may give overconfident probabilities.
    sources: [tuning-playbook-curves]

  - id: clip-gradients
    title: Clip gradients harder
    findings: [diverged, loss_spike, gradient_growth]
    action: experiment.queue_run
    knob: gradient_clip
    direction: decrease
    effect: A batch with an outlying gradient no longer throws training off.
    risk: Clipping most updates is only a lower learning rate in disguise.
    sources: [tuning-playbook-instability]

  - id: lengthen-warmup
    title: Warm the learning rate up for longer
    findings: [diverged, loss_spike]
    action: experiment.queue_run
    knob: warmup
    direction: increase
    effect: Early instability goes, at the same peak rate.
    risk: It does little for instability in the middle of a run.
    sources: [tuning-playbook-instability]

  - id: raise-learning-rate
    title: Raise the learning rate
    findings: [plateau, still_improving]
    action: experiment.queue_run
    knob: learning_rate
    direction: increase
    effect: The run gets further in the same number of steps.
    risk: Too high a rate sticks at a worse loss, or diverges.
    sources: [cs231n-babysitting, tuning-playbook-length]

  - id: train-longer
    title: Train for longer
    findings: [still_improving, plateau]
    action: experiment.queue_run
    knob: training_length
    direction: increase
    effect: The metric goes on improving, more slowly.
    risk: It costs more, and may run into overfitting.
    sources: [tuning-playbook-curves, tuning-playbook-length]

  - id: lower-weight-decay
    title: Lower weight decay
    findings: [plateau]
    action: experiment.queue_run
    knob: weight_decay
    direction: decrease
    effect: A model that the penalty held back starts to fit.
    risk: It may then overfit.
    sources: [cs231n-babysitting]

  - id: grow-model
    title: Use a larger model or adapter
    findings: [plateau]
    action: experiment.queue_run
    knob: capacity
    direction: increase
    effect: Training and validation both improve, if the model was too small.
    risk: It costs more, and overfits sooner.
    sources: [cs231n-babysitting]

  - id: decay-learning-rate
    title: Decay the learning rate once validation stops improving
    findings: [plateau, unstable]
    effect: The model settles into a slightly better value.
    risk: Decaying too early freezes it short of its best.
    sources: [cs231n-babysitting, tuning-playbook-curves]

  - id: raise-batch-size
    title: Use larger batches
    findings: [unstable]
    action: experiment.queue_run
    knob: batch_size
    direction: increase
    effect: Each update is less noisy, so validation swings less.
    risk: It needs more memory, and the learning rate may need tuning again.
    sources: [tuning-playbook-curves]

  - id: overfit-one-batch
    title: Check that the model can memorise twenty examples, with no regularisation
    findings: [plateau]
    effect: If it cannot, the fault is in the code or the labels, and no tuning will help.
    risk: Passing does not show that the full data can be learned.
    sources: [cs231n-babysitting]

  - id: add-validation
    title: Hold out some data, and evaluate on it at regular steps
    findings: [no_validation]
    effect: The next review can tell learning from memorising, and name the best step.
    risk: Less data is left for training.
    sources: [tuning-playbook-curves, cs231n-babysitting]

stage_rules:
  - id: sound-before-tuned
    title: On a first run, rule out failure, divergence and missing validation before tuning anything
    stage: first_run_review
    guidance: >-
      A run that crashed or diverged says little about regularisation or length, and one with no
      validation cannot say whether a change helped.
    first:
      [out_of_memory, timed_out, crashed, run_failed, learning_rate_too_high, diverged, reward_collapse, kl_runaway,
       entropy_collapse, loss_at_chance, leakage_suspected, softmax_twice, gradients_not_zeroed,
       schedule_ended_early, unshuffled_data, no_validation]
    sources: [tuning-playbook-instability]

  - id: judge-against-the-parent
    title: On a follow-up, first ask whether the change did harm
    stage: follow_up_review
    guidance: >-
      Compare with the parent on the same metric and data. A difference within the curves' noise is
      not a result.
    first: [out_of_memory, timed_out, crashed, run_failed, learning_rate_too_high, diverged, reward_collapse,
            kl_runaway, entropy_collapse, augmentation_regression, false_negatives]
    sources: [tuning-playbook-variance]

  - id: confirm-before-adopting
    title: Before adopting a run, repeat it on fresh seeds and look at the test set once
    stage: final_check
    guidance: >-
      The best of several runs is partly lucky. Repeat it and its baseline on new seeds, and make sure
      that the checkpoint kept is the one that was measured.
    first: [run_failed, diverged, no_validation, overfit]
    sources: [tuning-playbook-variance, tuning-playbook-search]

policy_rules:
  - id: declared-parameters-only
    title: Change only the parameters that the experiment declares
    check: declared_params
    reason: The researcher chose the search space; the command and all else stay as they are.
    sources: [tuning-playbook-search]

  - id: stay-within-bounds
    title: Keep every value within its declared bounds
    check: within_bounds
    reason: A best value at a bound is a reason for the researcher to widen it.
    sources: [tuning-playbook-search]

  - id: few-pending-actions
    title: Keep few actions pending
    check: max_pending
    limit: 5
    reason: Each result should shape the next run, so a long queue goes stale.
    sources: [tuning-playbook-search]

  - id: no-repeated-configuration
    title: Do not run a configuration twice
    check: no_repeat
    reason: Its result is known. Repeats belong to confirmation, on fresh seeds.
    sources: [tuning-playbook-search, tuning-playbook-variance]

  - id: no-tuning-on-test
    title: Do not tune on a test split
    check: no_test_tuning
    reason: >-
      A split that steered the search no longer measures the result. Use a validation split. If
      this one serves as that, give it a name with `val` in place of `test`.
    sources: [tuning-playbook-search]

  - id: keep-evaluation-fixed
    title: Keep the evaluation set and the seed fixed
    check: fixed_roles
    roles: [evaluation_set, seed, classes]
    reason: A better number from another split or a luckier seed is not a better model.
    sources: [tuning-playbook-variance]

  - id: ask-before-spending
    title: Ask before running anything
    check: needs_approval
    reason: A follow-up spends the researcher's compute or money.
    sources: [tuning-playbook-search]
