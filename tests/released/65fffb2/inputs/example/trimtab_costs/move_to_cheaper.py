from trimtab import Onto, Planner, Spec, Strategy
from trimtab_costs.prefer_cheap import price


class MoveToCheaper(Strategy):
    """Moves pods to nodes that cost at least `minSaving` cents an hour less."""

    class Args(Spec, frozen=True):
        min_saving: int = 10

    def balance(self, planner: Planner) -> None:
        prices = {node.name: cents for node in planner.nodes if (cents := price(node)) is not None}
        for node, cents in prices.items():
            cheaper = [other for other in prices if cents - prices[other] >= max(1, self.args.min_saving)]
            goal = Onto(f"its node costs {cents} cents an hour", cheaper, aim="cost less")
            for pod in planner.pods_on(node) if cheaper else ():
                planner.try_move(pod, goal)
