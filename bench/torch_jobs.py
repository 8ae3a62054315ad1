"""The jobs of examples/ in PyTorch, from the inputs on the device to the result on the host."""

from collections.abc import Callable
from typing import Any


def normals(torch: Any, k: int, points: Any) -> Callable[[], Any]:
    def run() -> Any:
        lengths = points.square().sum(1)
        blocks = points.split(max(1, (1 << 27) // len(points)))
        neighbours = [
            torch.addmm(lengths, block, points.T, alpha=-2).topk(k, largest=False, sorted=False) for block in blocks
        ]
        patches = points[torch.cat([found.indices for found in neighbours])]
        centred = patches - patches.mean(1, keepdim=True)
        # cuSOLVER refuses larger batches.
        return torch.cat(
            [torch.linalg.eigh(part).eigenvectors[..., 0] for part in (centred.mT @ centred).split(16384)]
        ).cpu()

    return run


def k_means(torch: Any, count: int, points: Any) -> Callable[[], Any]:
    blocks = points.split(max(1, (1 << 28) // count))

    def nearest(centres: Any) -> Any:
        lengths = centres.square().sum(1)
        return torch.cat([torch.addmm(lengths, block, centres.T, alpha=-2).argmin(1) for block in blocks])

    def run() -> Any:
        centres = points[:count]
        for _ in range(10):
            labels = nearest(centres)
            sizes = labels.bincount(minlength=count)[:, None]
            centres = torch.where(sizes > 0, torch.zeros_like(centres).index_add_(0, labels, points) / sizes, centres)
        return centres.cpu(), nearest(centres)

    return run


def group_by(torch: Any, count: int, products: Any, prices: Any, quantities: Any) -> Callable[[], Any]:
    def run() -> Any:
        distinct, groups = products.unique(return_inverse=True)
        totals = prices.new_zeros(2, len(distinct))
        totals[0].scatter_add_(0, groups, prices * quantities)
        totals[1].scatter_add_(0, groups, quantities)
        best = totals[0].topk(count).indices
        return distinct[best].cpu(), totals.T[best].cpu()

    return run


def sampling(torch: Any, k: int, logits: Any) -> Callable[[], Any]:
    def sample() -> Any:
        best, tokens = logits.topk(k)
        chances = best.softmax(-1, dtype=torch.float32)
        kept = chances * (chances.cumsum(-1) - chances < 0.9)
        # This is multinomial without its checks.
        return tokens.gather(-1, (kept / torch.empty_like(kept).exponential_()).argmax(-1, keepdim=True))

    if not logits.is_cuda:
        return sample
    sample()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = sample()

    def run() -> Any:
        graph.replay()
        return result.cpu()

    return run


def clustering(torch: Any, nodes: int, indices: Any, values: Any) -> Callable[[], Any]:
    count, device = 8, values.device

    def lowest_modes() -> Any:
        both, weights = torch.cat([indices, indices.flip(0)], 1), values.repeat(2)
        degrees = values.new_zeros(nodes).index_add_(0, both[0], weights)
        bound = 2 * degrees.max()
        places = torch.cat([both, torch.arange(nodes, device=device).expand(2, -1)], 1)
        entries = torch.sparse_coo_tensor(places, torch.cat([weights, bound - degrees]) / bound, (nodes, nodes))
        smoothing = compressed(torch, entries)
        basis = torch.randn(nodes, count, dtype=values.dtype, device=device)
        for _ in range(20):
            for _ in range(10):
                basis = smoothing @ basis
            basis = torch.linalg.qr(basis).Q.contiguous()
        return basis @ torch.linalg.eigh(bound * basis.T @ (basis - smoothing @ basis)).eigenvectors

    def run() -> Any:
        points = lowest_modes()
        centres = points[0].repeat(count, 1)
        for number in range(1, count):
            centres[number] = points[torch.cdist(points, centres).amin(1).argmax()]
        for _ in range(10):
            members = (torch.cdist(points, centres).argmin(1) == torch.arange(count, device=device)[:, None]).double()
            centres = members @ points / members.sum(1, keepdim=True).clamp(min=1)
        return torch.cdist(points, centres).argmin(1).cpu()

    return run


def compressed(torch: Any, entries: Any) -> Any:
    """With 32-bit indices, which make its products fastest."""
    wide = entries.coalesce().to_sparse_csr()
    return torch.sparse_csr_tensor(wide.crow_indices().int(), wide.col_indices().int(), wide.values(), wide.shape)


JOBS: dict[str, Callable[..., Callable[[], Any]]] = {
    "job_normals": normals,
    "job_k_means": k_means,
    "job_group_by": group_by,
    "job_sampling": sampling,
    "job_clustering": clustering,
}
