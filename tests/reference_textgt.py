"""TextGT in the paper's dense form, with batch x n x n x d tensors. It reads a model's weights and calls none of its
code. The convolutions serve the benchmark too.
"""

import torch
from torch.nn import functional


def adjacency(word_index, head_index, relation_ids, self_loop):
    """A[b, i, j]: the label of the edge between pieces i and j, or 0."""
    real = word_index >= 0
    up = head_index[:, :, None] == word_index[:, None, :]
    labels = up * relation_ids[:, :, None]
    labels = labels + labels.transpose(1, 2) + (word_index[:, :, None] == word_index[:, None, :]) * self_loop
    return labels * real[:, :, None] * real[:, None, :]


def linear(layer, x):
    return functional.linear(x, layer.weight, layer.bias)


def norm(layer, x):
    return functional.layer_norm(x, x.shape[-1:], layer.weight, layer.bias)


def mlp(layers, x):
    return linear(layers[-1], linear(layers[0], x).relu())


def gin(conv, x, edges, linked):
    messages = (x[:, None, :] + linear(conv.edge, edges)).relu() * linked[..., None]
    return mlp(conv.mlp, x + messages.sum(2))


def gin_paper(conv, x, edges, linked):
    return mlp(conv.mlp, ((x[:, None, :] + edges) * linked[..., None]).sum(2))


def gcn(conv, x, edges, linked):
    degrees = linked.sum(2).clamp(min=1).to(x.dtype)
    scale = linked / (degrees[:, :, None] * degrees[:, None, :]).sqrt()
    return ((linear(conv.node, x)[:, None, :] + linear(conv.edge, edges)).relu() * scale[..., None]).sum(2)


def gat(conv, x, edges, linked):
    values, edges = (
        linear(conv.node, x).unflatten(-1, (conv.heads, -1)),
        linear(conv.edge, edges).unflatten(-1, (conv.heads, -1)),
    )
    target, source, edge = conv.scorers
    scores = (values * target).sum(-1)[:, :, None] + (values * source).sum(-1)[:, None, :] + (edges * edge).sum(-1)
    weights = functional.leaky_relu(scores, 0.2).masked_fill(~linked[..., None], -1e30).softmax(2)
    joined = torch.einsum("bijh,bjhd->bihd", weights, values).flatten(2)
    return norm(conv.output[1], linear(conv.output[0], joined)).relu()


CONVOLUTIONS = {"gin": gin, "gin_paper": gin_paper, "gcn": gcn, "gat": gat}


def transformer(layer, x, real):
    q, k, v = (linear(part, x).unflatten(-1, (layer.heads, -1)) for part in (layer.query, layer.key, layer.value))
    scores = torch.einsum("bihd,bjhd->bhij", q, k) / q.shape[-1] ** 0.5
    weights = scores.masked_fill(~real[:, None, None], -torch.inf).softmax(-1)
    x = norm(layer.attention_norm, x + linear(layer.output, torch.einsum("bhij,bjhd->bihd", weights, v).flatten(2)))
    return norm(layer.feed_forward_norm, x + mlp(layer.feed_forward, x))


def encode(encoder, config, batch):
    """The first states, and the pooled [CLS] or None, of one example without padding."""
    features = None
    if encoder.features is not None:
        limit = config.max_offset
        rows = torch.where(batch["word_index"] >= 0, batch["aspect_offsets"].clamp(-limit, limit) + limit + 1, 0)
        features = torch.cat(
            [encoder.features.tags.weight[batch["tag_ids"]], encoder.features.offsets.weight[rows]], -1
        )
    if config.encoder != "transformer":
        x = torch.cat([encoder.vectors[batch["input_ids"]], features], -1)
        return linear(encoder.projection, encoder.lstm(x)[0] if config.encoder == "bilstm" else x), None
    words = encoder.backbone.get_input_embeddings().weight[batch["input_ids"]]
    if features is not None:
        words = words + linear(encoder.feature_projection, features)
    x = encoder.backbone(inputs_embeds=words, token_type_ids=batch["token_type_ids"]).last_hidden_state
    return linear(encoder.projection, x), linear(encoder.pooler, x[:, 0]).tanh()


def logits(model, batch):
    config, base = model.config, model.textgt
    real = batch["word_index"] >= 0
    labels = adjacency(batch["word_index"], batch["head_index"], batch["relation_ids"], len(config.relations))
    edges = None if base.edge_embeddings is None else base.edge_embeddings.weight[labels]
    steps = iter([step for block in base.blocks for step in block.steps])

    def conv(x):
        nonlocal edges
        step = next(steps)
        result = CONVOLUTIONS[config.conv](step.conv, x, edges, labels > 0)
        if step.edge_mlp is not None:
            edges = mlp(step.edge_mlp, edges + x[:, None, :] + x[:, :, None])
        return result

    def attend(x):
        return transformer(next(steps), x, real)

    def middle(x):
        return norm(next(steps)[0], x).relu()

    def stack(step, x):
        y = x
        for _ in range(config.num_hidden_layers):
            y = step(y)
        return x + y

    x, cls = encode(base.encoder, config, batch)
    if config.block == "graph_then_transformer":
        x = stack(attend, middle(stack(conv, x)))
    elif config.block == "transformer_then_graph":
        x = stack(conv, middle(stack(attend, x)))
    else:
        block = {
            "textgt": lambda x: attend(middle(conv(x))),
            "graph_only": lambda x: conv(middle(conv(x))),
            "transformer_only": lambda x: attend(middle(attend(x))),
            "no_middle": lambda x: attend(conv(x)),
            "transformer_first": lambda x: conv(middle(attend(x))),
            "parallel": lambda x: (conv(x) + attend(x)).relu(),
        }[config.block]
        for _ in range(config.num_hidden_layers):
            x = x + block(x)
    assert next(steps, None) is None
    pooled = x[real & (batch["aspect_offsets"] == 0)].mean(0)
    return linear(model.classifier, pooled if cls is None else torch.cat([pooled, cls[0]]))
