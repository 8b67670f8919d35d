"""An audit's scores as a table, for the terminal and the pages alike."""

from scoreyard.reports.render.tables import Entry, Table, number, score_cells, span, table


def corrected_table(audit: Entry) -> Table:
    rows = []
    for name, model in audit["models"].items():
        judged, corrected = score_cells(model["judged"]), model["corrected"]
        rows.append(
            {
                "Model": name,
                "Labelled": model["labelled"],
                "Judge's score": judged["Score"],
                "Corrected score": number(corrected["score"]),
                "95% interval": span(corrected["interval"]),
            }
        )
    return table("", rows)
