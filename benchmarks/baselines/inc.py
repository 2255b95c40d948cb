"""INC as one would write it from the paper, on faiss's flat index."""

import numpy as np


class PlainInc:
    """Shapes: all vectors (count, width), of unit length."""

    def __init__(self, positives: np.ndarray, negatives: np.ndarray) -> None:
        # The GPU benchmarks share this baseline's inputs, on machines that may lack faiss.
        import faiss

        self.sides = [faiss.IndexFlatIP(positives.shape[1]) for _ in range(2)]
        for index, vectors in zip(self.sides, (positives, negatives), strict=True):
            index.add(vectors)

    def tile_logits(self, queries: np.ndarray, k: int) -> np.ndarray:
        near, far = (side.search(queries, min(k, side.ntotal))[0].mean(1) for side in self.sides)
        return near - far

    def score(
        self, queries: np.ndarray, k: int, t: float, temperature: float, anchors: int = 1
    ) -> float:
        logits, scores = self.tile_logits(queries, k), []
        for anchor in np.argsort(-logits, kind="stable")[:anchors]:
            similarity = queries @ queries[anchor]
            related = (similarity > t) | (np.arange(len(queries)) == anchor)
            scores.append(
                np.average(logits[related], weights=np.exp(temperature * similarity[related]))
            )
        return float(np.mean(scores))
