"""Section 3 of the SIR-ABSC paper, one token, head and radius at a time, for a single example without padding.

It reads the model's weights and settings, and calls none of its code.
"""

import math

import torch
from torch.nn import functional


class Reference:
    def __init__(self, model, radii):
        """`radii` is each layer's radius, or None for Auto-VDC."""
        self.weights, self.config, self.radii = dict(model.named_parameters()), model.config, radii

    def linear(self, name, x):
        return self.weights[f"{name}.weight"] @ x + self.weights[f"{name}.bias"]

    def norm(self, name, x):
        standard = (x - x.mean()) / (x.var(unbiased=False) + self.config.layer_norm_eps).sqrt()
        return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def mix(self, name, vectors):
        centre = torch.tanh(self.linear(name, sum(vectors) / len(vectors)))
        alphas = torch.stack([vector @ centre for vector in vectors]).softmax(0)
        return sum(alpha * vector for alpha, vector in zip(alphas, vectors, strict=True)), alphas

    def attend(self, query, keys, values, visible):
        size = self.config.hidden_size // self.config.num_attention_heads
        heads = []
        for head in range(self.config.num_attention_heads):
            part = slice(head * size, (head + 1) * size)
            weights = torch.stack([query[part] @ keys[j][part] / math.sqrt(size) for j in visible]).softmax(0)
            heads.append(sum(weight * values[j][part] for weight, j in zip(weights, visible, strict=True)))
        return torch.cat(heads)

    def embed(self, row):
        table = {
            kind: self.weights[f"sir.embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        }
        first = 0 if self.config.backbone_type == "bert" else self.config.pad_token_id + 1
        states = []
        for i, token in enumerate(row["input_ids"]):
            word = table["word"][token]
            if "g_token_mask" in row and row["g_token_mask"][i]:
                if self.config.g_token == "cls":
                    word = self.weights["sir.embeddings.g_embedding"]
                else:
                    aspect = [t for t, flag in zip(row["input_ids"], row["aspect_mask"], strict=True) if flag]
                    word = sum(table["word"][t] for t in aspect) / len(aspect)
            total = word + table["position"][first + i] + table["token_type"][row["token_type_ids"][i]]
            states.append(self.norm("sir.embeddings.LayerNorm", total))
        return states

    def relation(self, index):
        def reduce(path):
            steps = path.split()
            if self.config.daa == "no_label" and path[0] in "<>":
                return tuple(step[0] for step in steps)
            return tuple(step.lstrip("<>") if self.config.daa == "no_direction" else step for step in steps)

        rows = list(dict.fromkeys(map(reduce, self.config.relations)))
        vector = self.weights["sir.relation_embeddings.table.weight"][rows.index(reduce(self.config.relations[index]))]
        return vector if index else vector.detach()

    def aggregate(self, layer, row, states, i):
        name = f"sir.encoder.layer.{layer}.attention.self"
        sources = states
        if self.config.daa != "none":
            labels = [self.linear(f"{name}.relation", self.relation(index)) for index in row["relation_ids"]]
            sources = [torch.tanh(x + label) for x, label in zip(states, labels, strict=True)]
        keys = [self.linear(f"{name}.key", x) for x in sources]
        values = [self.linear(f"{name}.value", x) for x in sources]
        query = self.linear(f"{name}.query", states[i])
        distances = row["distances" if self.config.distance == "syntactic" else "surface_distances"]

        def within(radius):
            near = [j for j, distance in enumerate(distances) if 0 <= distance <= radius]
            return [0, i, *near] if self.config.s_g_interaction else [i, *near]

        if self.radii is not None:
            return self.attend(query, keys, values, within(self.radii[layer]))
        queries = torch.tanh(self.linear(f"{name}.radius_queries", query)).split(self.config.hidden_size)
        candidates = [self.attend(q, keys, values, within(radius)) for radius, q in enumerate(queries)]
        return self.mix(f"{name}.radius_mixer.dense", candidates)[0]

    def layer(self, layer, row, states, g_rows, visible):
        name = f"sir.encoder.layer.{layer}"
        keys = [self.linear(f"{name}.attention.self.key", x) for x in states]
        values = [self.linear(f"{name}.attention.self.value", x) for x in states]
        updated = []
        for i, x in enumerate(states):
            if i in g_rows:
                context = self.aggregate(layer, row, states, i)
            else:
                context = self.attend(self.linear(f"{name}.attention.self.query", x), keys, values, visible(i))
            x = self.norm(
                f"{name}.attention.output.LayerNorm", x + self.linear(f"{name}.attention.output.dense", context)
            )
            inner = functional.gelu(self.linear(f"{name}.intermediate.dense", x))
            updated.append(self.norm(f"{name}.output.LayerNorm", x + self.linear(f"{name}.output.dense", inner)))
        return updated

    def __call__(self, row):
        """The last hidden states, and the logits."""
        config, states = self.config, self.embed(row)
        g_rows = []
        if config.kind == "sir":
            g_rows = [i for i, flag in enumerate(row["aspect_mask"]) if flag] if config.g_token == "none" else [1]

        def visible(i):
            hidden = g_rows if i == 0 and not config.s_g_interaction else []
            return [j for j in range(len(states)) if j not in hidden]

        for layer in range(config.num_hidden_layers):
            states = self.layer(layer, row, states, g_rows, visible)

        pooled = s = states[0]
        if g_rows:
            g = sum(states[i] for i in g_rows) / len(g_rows)
            if config.pooling == "attention":
                pooled = self.mix("sir.pooler.mixer.dense", [s, g])[0]
            else:
                pooled = torch.maximum(s, g) if config.pooling == "max" else (s + g) / 2
        return torch.stack(states), self.linear("classifier", pooled)


class OnePassReference(Reference):
    """The one-pass model as one sequence, whose last token is a [g] that no other token sees."""

    def __call__(self, row):
        config, states = self.config, self.embed({**row, "token_type_ids": [0] * len(row["input_ids"])})
        length, aspect = len(states), [i for i, distance in enumerate(row["distances"]) if distance == 0]
        if config.g_token != "none":
            first = 0 if config.backbone_type == "bert" else config.pad_token_id + 1
            position = sum(self.weights["sir.embeddings.position_embeddings.weight"][first + i] for i in aspect)
            g = self.weights["sir.embeddings.g_embedding"] + position / len(aspect)
            g = g + self.weights["sir.embeddings.token_type_embeddings.weight"][0]
            states.append(self.norm("sir.embeddings.LayerNorm", g))
            row = {**row, "relation_ids": [*row["relation_ids"], 0]}
        for layer in range(config.num_hidden_layers):
            states = self.layer(layer, row, states, [length], lambda _: range(length))
        pooled = torch.cat([*states[length:], sum(states[i] for i in aspect) / len(aspect)])
        return torch.stack(states[:length]), self.linear("classifier", pooled)
