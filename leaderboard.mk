# The comparison of all models in docs/models.md.
LEADERBOARD_STORE ?= build/leaderboard

.PHONY: leaderboard

leaderboard: $(VENV)/.train ## Train every model to 2023, score 2024, and print the tables of docs/models.md
	@$(BIN)/python -m benchmarks.leaderboard $(DATA)/de.parquet --store $(LEADERBOARD_STORE) $(ARGS)
