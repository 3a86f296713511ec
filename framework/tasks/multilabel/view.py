"""A model of several labels on the served page and in reports."""

from framework.tasks.view import View, in_a_list


class MultiLabelView(View):
    """The plain view already shows each label with its percentage."""

    title, action = "Try the classifier", "Find the labels"
    meanings = {  # noqa: RUF012
        "macro_f1": "The mean over the labels of F1, which joins precision and recall, so a rare label counts as much "
        "as a common one. From 0 to 1; higher is better.",
        "micro_f1": "F1 over all labels together, so common labels count most. From 0 to 1; higher is better.",
        "loss": "Cross-entropy: how little probability the model gives to each right yes or no. Lower is better.",
    }

    def purpose(self) -> str:
        names = in_a_list(self.task.fields["labels"].names)
        return f"This model reads {self.subject}, and says which of these labels apply: {names}. Several may, or none."
