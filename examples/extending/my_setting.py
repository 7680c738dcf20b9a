"""SIR-ABSC with a setting of one's own."""

from modeling_sir_absc import SirAbscConfig, SirAbscForSequenceClassification


class WindowConfig(SirAbscConfig):
    window: int = 2

    def setting_names(self):
        return (*super().setting_names(), "window")


class WindowSir(SirAbscForSequenceClassification):
    """In every layer, [g] reads the words within `window` words of the aspect."""

    config_class = WindowConfig

    def forward(self, **inputs):
        steps = inputs["surface_distances"][:, None].expand(-1, self.config.num_hidden_layers, -1)
        return super().forward(**inputs, g_mask=(steps >= 0) & (steps <= self.config.window))
