credit: Written by a language model.

# A name is matched in lower case, with `_` for every separator and without the words that say its
# side (train, val, eval...): `metrics/mAP50-95(B)` is `metrics_map50_95_b`. Where several metrics
# match, the match that ends last wins, then the longest.
metrics:
  - id: loss
    title: The loss, such as cross-entropy
    names: [total_loss|loss_total|loss|loss_epoch|epoch_loss, "(log|mlog|multi_log|binary_log)_?loss",
            "cross_?entropy|nll|xent|ce|cost|multi_?class|deviance|nloglik", "[a-z]+loss|losses|loss\\d"]
    direction: min
    family: loss
  - id: adversarial_loss
    title: The loss of one player in a GAN, which rises when the other gains
    names: ["^((generator|gen|g)_loss|loss_(g|gen))$", "^((discriminator|disc|d)_loss|loss_(d|disc))$"]
    direction: min
    family: loss
  - {id: perplexity, title: Perplexity, names: [perplexity|ppl|bpc|bpb], direction: min, family: loss}
  - id: regression_error
    title: The size of a regression's errors
    names: ["rmse|root_mean_squared?_error", "mse|mean_squared?_error|l2", "mae|mean_absolute_error|l1",
            "s?mape|r?msle|mean_absolute_percentage_error|quantile|huber|mphe", "s_(fair|gamma|poisson|tweedie)$"]
    direction: min
    family: loss
  - id: negated_loss
    title: A loss or an error with its sign turned, as scikit-learn's `neg_` scores are
    names: ["neg(ative|ated)?_?(log_?loss|loss|cross_?entropy|nll|brier(_score)?(_loss)?)",
            "neg(ative|ated)?_?(r?mse|mae|s?mape|r?msle|negative_likelihood_ratio|error)",
            "neg(ative|ated)?_(root|mean|median|max)_([a-z]+_){0,3}(error|deviance|loss)"]
    direction: max
  - {id: error_rate, title: The share of wrong predictions, names: [wer|cer|eer, "m?error|err|error_rate"], direction: min}
  - {id: distance, title: A distance between generated and real data, names: [fid|kid|lpips], direction: min, held_out: true}
  - id: accuracy
    title: Accuracy
    names: ["accuracy|acc", "(accuracy|acc)_?(top_?)?1|top_?1(_acc(uracy)?)?", "exact_match|em"]
    direction: max
    share: true
  - {id: top_k_accuracy, title: Accuracy within the first few guesses, names: ["(accuracy|acc)_?(top_?)?([2-9]|\\d{2,})|top_?([2-9]|\\d{2,}|k)(_categorical)?(_acc(uracy)?)?"], direction: max, share: true}
  - {id: balanced_accuracy, title: Accuracy averaged over classes, names: ["balanced_?acc(uracy)?|bal_?acc|bacc"], direction: max, share: true}
  - {id: f1, title: F1, names: ["macro_f1|f1_macro", "f1|f1_?score|f_?score|total_f1"], direction: max, share: true}
  - {id: precision, title: Precision, names: [precision|prec, "precision_?(at_)?\\d+"], direction: max, share: true}
  - {id: recall, title: Recall, names: ["minority_recall|recall_minority", recall|sensitivity], direction: max, share: true}
  - {id: roc_auc, title: Area under the ROC curve, names: ["roc_?auc|auroc|auc|auc_roc"], direction: max, share: true}
  - {id: pr_auc, title: Area under the precision-recall curve, names: ["pr_?auc|auc_?pr|auprc|average_precision|ap"], direction: max, share: true}
  - id: correlation
    title: Agreement with the labels, as a correlation
    names: ["cosine_spearman|spearman_cosine", "spearmanr?|pearsonr?", "mcc|matthews(_correlation)?|kappa|r2(_score)?|correlation"]
    direction: max
    share: true
  - {id: overlap, title: Overlap with reference masks, names: ["m_?iou|mean_iou", "iou|m?dice|dice_coef(ficient)?|jaccard"], direction: max}
  - {id: text_overlap, title: Overlap with reference texts, names: ["(sacre)?bleu\\d?|chrf", "rouge_?(l|lsum|1|2)?|meteor|cider"], direction: max, held_out: true}
  - {id: fidelity, title: Closeness to a reference image, names: [psnr|ssim], direction: max}
  - {id: plain_return, title: A return that may be an episode's or an investment's, names: [return], direction: max}
  - {id: ece, title: Expected calibration error, names: [ece|calibration_error], direction: min, share: true}
  - {id: brier, title: Brier score, names: ["brier(_score)?(_loss)?"], direction: min}
  - {id: majority_share, title: The share of the largest class, names: ["majority(_class)?_(share|rate|accuracy)|baseline_acc(uracy)?"], share: true}
  - id: map
    title: Mean average precision over IoU 0.50 to 0.95
    names: ["map_?(50_95|0_50?_0_95|5095)(_b)?|(bbox|box)_m?ap", "segm_m?ap|map50_95_[mp]|ap_?(50_95|0_50?_0_95)|coco_ap", "m_?ap|mean_average_precision"]
    direction: max
    held_out: true
    share: true
  - {id: map50, title: Mean average precision at IoU 0.50, names: ["(bbox_)?m?ap_?(50|0_50?)(_b)?", "segm_m?ap_?50|map50_[mp]"], direction: max, held_out: true, share: true}
  - {id: map75, title: Mean average precision at IoU 0.75, names: ["(bbox_)?m?ap_?(75|0_75)", "segm_m?ap_?75"], direction: max, held_out: true, share: true}
  - {id: ap_small, title: Average precision on small objects, names: ["(bbox_)?m?ap_?(s|small)|small_m?ap", "segm_m?ap_?s"], direction: max, held_out: true, share: true}
  - {id: ap_medium, title: Average precision on medium objects, names: ["(bbox_)?m?ap_?(m|medium)", "segm_m?ap_?m"], direction: max, held_out: true, share: true}
  - {id: ap_large, title: Average precision on large objects, names: ["(bbox_)?m?ap_?(l|large)|large_m?ap", "segm_m?ap_?l"], direction: max, held_out: true, share: true}
  - {id: average_recall, title: Average recall of a detector, names: ["m?ar_?100", "m?ar(_?\\d+)?"], direction: max, held_out: true, share: true}
  - {id: recall_small, title: Recall on small objects, names: ["(m?ar|recall)_?(s|small)(_\\d+)?|small_(object_)?recall"], direction: max, held_out: true, share: true}
  - {id: recall_large, title: Recall on large objects, names: ["(m?ar|recall)_?(l|large)(_\\d+)?"], direction: max, held_out: true, share: true}
  - {id: ndcg, title: Normalised discounted cumulative gain, names: ["(cosine_|cos_sim_)?ndcg_?(at_)?10", "ndcg(_?(at_)?\\d+)?"], direction: max, held_out: true, share: true}
  - {id: mrr, title: Mean reciprocal rank, names: ["(cosine_|cos_sim_)?mrr_?(at_)?10", "mrr(_?(at_)?\\d+)?"], direction: max, held_out: true, share: true}
  - {id: ranking_map, title: Mean average precision of a ranking, names: ["map_(at_)?(10|100|1000|20|25)"], direction: max, held_out: true, share: true}
  - {id: recall_at_1, title: Recall at rank 1, names: ["(recall|hits?|r)_?(at_)?1"], direction: max, held_out: true, share: true}
  - id: recall_at_k
    title: Recall at a depth, the deepest first
    names: ["(recall|hits?)_?(at_)?\\d{3,}", "(recall|hits?)_?(at_)?([2-9]\\d|k)", "(recall|hits?)_?(at_)?1\\d", "(recall|hits?)_?(at_)?[2-9]"]
    direction: max
    held_out: true
    share: true
  - id: candidate_recall
    title: The share of relevant documents that the first stage hands to the reranker
    names: ["(candidates?|first_stage|retriever|retrieval|bm25)_recall(_?(at_)?(\\d+|k))?"]
    held_out: true
    share: true
  - {id: false_negative_share, title: The share of mined negatives that are relevant, names: ["false_negatives?_(share|rate|fraction)"]}
  - {id: grad_norm, title: The gradient's norm, names: ["grad(ient)?s?_?(2_0_)?norm(_total)?"]}
  - {id: plain_score, title: A score with no other name, names: [score|fitness], direction: max}
  - {id: rate, title: The learning rate, names: ["lr\\d*|learning_rate"]}
  - id: bookkeeping
    title: Series that say nothing of a model's quality
    names: ["(run)?time|seconds?|memory|flos|tokens|hp_metric|threshold",
            "loss_(scale|weight)|(loss|acc|accuracy)_(std|var)|best_[a-z0-9_]+",
            "(rewards?|score)_(max|min|dist)|(max|min|non_score)_rewards?|kl_(penalty_)?coeff?"]

# A knob with `domains` is advised only there, or to a run that has it as a parameter.
knobs:
  - {id: learning_rate, title: The size of each update, factor: 3,
     aliases: [lr, lr0, eta, eta0, base_lr, max_lr, init_lr, initial_lr, peak_lr, learning_rate_init, learn_rate, step_size, shrinkage]}
  - {id: training_length, title: How long training lasts, factor: 2,
     aliases: [epochs, n_epochs, num_epochs, max_epochs, num_train_epochs, nb_epoch, steps, n_steps, num_steps, max_steps, train_steps,
               total_steps, total_timesteps, iters, max_iter, max_iters, n_iter, iterations, n_estimators, num_boost_round, num_round, num_rounds,
               n_rounds, rounds, num_iterations, num_trees, n_trees, trees]}
  - {id: weight_decay, title: A penalty on large weights, factor: 5, start: 0.001,
     aliases: [wd, l2, l2_reg, l2_penalty, l2_regularization, l2_leaf_reg, reg_lambda, lambda_l2, lambda, alpha, reg, regularization, ridge]}
  - {id: dropout, domains: [general, image_classification, llm_finetuning, retrieval_reranking], title: The share of units dropped in training, factor: 2, start: 0.2,
     aliases: [dropout_rate, dropout_p, dropout_prob, drop_rate, p_drop, lora_dropout, hidden_dropout_prob]}
  - {id: label_smoothing, domains: [general, image_classification, llm_finetuning, retrieval_reranking], title: How far targets are softened, start: 0.1, aliases: [label_smoothing_factor, smoothing]}
  - {id: capacity, title: The size of the model or its adapter,
     aliases: [hidden, hidden_size, hidden_dim, hidden_units, n_hidden, units, width, dim, d_model, n_embd, embedding_dim, channels, lora_r, lora_rank, rank, degree]}
  - {id: tree_size, domains: [tabular_classification], title: How far each tree may grow, aliases: [max_depth, depth, num_leaves, max_leaves, max_leaf_nodes]}
  - {id: leaf_size, domains: [tabular_classification], title: The fewest rows in a leaf, factor: 4, start: 5,
     aliases: [min_samples_leaf, min_child_weight, min_child_samples, min_data_in_leaf, min_leaf]}
  - {id: subsample, domains: [tabular_classification], title: The share of rows or columns that each tree sees, factor: 1.4,
     aliases: [bagging_fraction, colsample_bytree, feature_fraction, max_features, rsm]}
  - {id: batch_size, title: Examples in each update, aliases: [batch, bs, train_batch_size, per_device_train_batch_size, micro_batch_size]}
  - {id: warmup, domains: [general, image_classification, llm_finetuning, retrieval_reranking], title: How long the learning rate takes to reach its peak, factor: 3, aliases: [warmup_steps, warmup_ratio, warmup_epochs, warmup_iters]}
  - {id: gradient_clip, domains: [general, image_classification, llm_finetuning, retrieval_reranking], title: The largest gradient norm let through, aliases: [max_grad_norm, grad_clip, clip, clip_norm, clipnorm, clip_grad, gradient_clip_val]}
  - {id: sequence_length, title: The longest input in tokens, aliases: [max_length, max_seq_length, max_seq_len, seq_len, block_size, cutoff_len]}
  - {id: class_weight, title: The weight of the rare class, factor: 4, start: 4, aliases: [scale_pos_weight, pos_weight, positive_weight, minority_weight]}
  - {id: image_size, title: The side of the input image, factor: 1.5, aliases: [imgsz, img_size, input_size, resolution]}
  - {id: augmentation, domains: [vision_object_detection], title: The strength of data augmentation, factor: 2.5, start: 0.2,
     levels: [none, "off", light, weak, low, mild, basic, default, medium, moderate, "on", high, strong, heavy, aggressive, extreme],
     aliases: [augment, aug, aug_strength, augment_strength, augmentation_strength, aug_prob, mosaic, mixup, cutmix, copy_paste,
               degrees, shear, hsv_h, hsv_s, hsv_v, jitter, color_jitter]}
  - {id: box_weight, title: The weight of the box loss, factor: 1.5, aliases: [box, box_loss_weight, box_gain]}
  - {id: hard_negatives, title: Mined negatives for each query, factor: 3, start: 3,
     aliases: [num_hard_negatives, n_hard_negatives, num_negatives, n_negatives, negatives, hard_negative_share, hard_negative_ratio]}
  - {id: negative_skip, title: Top candidates passed over when mining negatives, factor: 3, start: 5, aliases: [range_min, skip_top, skip_top_k]}
  - {id: negative_margin, title: How far below the positive a mined negative must score, start: 0.05, aliases: [relative_margin, absolute_margin]}
  - {id: candidates, title: Documents that the first stage hands to the reranker, factor: 3, aliases: [top_k, rerank_k, rerank_depth, num_candidates, n_candidates]}
  - {id: classes, title: The number of classes, aliases: [num_classes, n_classes, num_class, num_labels, vocab_size]}
  - {id: seed, title: The random seed, aliases: [random_seed, random_state, manual_seed, rng_seed]}
  - {id: evaluation_set, title: What the run is measured on,
     aliases: [val_size, val_split, val_fraction, validation_split, validation_fraction, test_size, eval_split, eval_size, eval_dataset, data_seed, split_seed]}
  - {id: max_tokens, title: The cap on a reply's length, factor: 4, aliases: [max_new_tokens, max_completion_tokens, max_completion_length, max_response_length]}
  - {id: verifier, title: How a reply is judged}
  - {id: prompt, title: What the model is asked, aliases: [system, instruction]}
