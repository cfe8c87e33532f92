"""Random clusters, pods and configurations, drawn from few enough values that rules often collide."""
