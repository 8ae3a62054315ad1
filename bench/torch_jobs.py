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
    replay, result = captured(torch, sample)

    def run() -> Any:
        replay()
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


def kalman(torch: Any, _: int, measurements: Any) -> Callable[[], Any]:
    count, identity = measurements.shape[1], torch.eye(6, device=measurements.device)
    f, q, h, r = identity + identity[0].new_full((3,), 0.1).diag(3), identity * 0.01, identity[:3], identity[:3, :3]

    def run() -> Any:
        x, p = identity.new_zeros(count, 6), (identity * 10).expand(count, 6, 6)
        for measured in measurements:
            x = x @ f.T
            # Covariances are symmetric, so each product with the model can be one tall product.
            p = (p @ f.T).mT.contiguous() @ f.T + q
            hp = (p @ h.T).mT.contiguous()
            gain = torch.linalg.solve_ex(hp @ h.T + r, hp).result.mT
            x = x + (gain * (measured - x @ h.T)[:, None]).sum(-1)
            p = p.baddbmm(gain, hp, alpha=-1)
        return x.cpu()

    return run


def registration(torch: Any, _: int, source: Any) -> Callable[[], Any]:
    target, rows = source + 1, max(1, (1 << (28 if source.is_cuda else 22)) // len(source))

    def run() -> Any:
        lengths, centre = target.square().sum(1), source.mean(0)
        rotation, translation = torch.eye(3, device=source.device), source.new_zeros(3)
        for _ in range(20):
            blocks = translation.addmm(source, rotation.T).split(rows)
            matched = target[torch.cat([lengths.addmm(block, target.T, alpha=-2).argmin(1) for block in blocks])]
            matched_centre = matched.mean(0)
            u, _, vh = torch.linalg.svd((matched - matched_centre).T @ (source - centre))
            u[:, -1] *= (u @ vh).det()
            rotation = u @ vh
            translation = matched_centre - rotation @ centre
        return rotation.cpu(), translation.cpu()

    return run


def poisson_matrix(torch: Any, grid: Any) -> Any:
    nodes = torch.arange(grid.numel(), device=grid.device).view(grid.shape)
    pairs = ((nodes, nodes), (nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:]))
    upper = torch.cat([torch.stack(pair).flatten(1) for pair in pairs], 1)
    places = torch.cat([upper, upper.flip(0)], 1)
    weights = torch.where(places[0] == places[1], 2, -1).to(grid.dtype)
    return compressed(torch, torch.sparse_coo_tensor(places, weights))


def conjugate_gradients(torch: Any, steps: int, grid: Any) -> Callable[[], Any]:
    a, b = poisson_matrix(torch, grid), grid.flatten()
    x, residual, direction, first_square = b.clone(), b.clone(), b.clone(), b @ b

    def take_steps() -> None:
        square = first_square
        for _ in range(20):
            image = a @ direction
            length = square / (direction @ image)
            x.addcmul_(direction, length)
            residual.addcmul_(image, length, value=-1)
            square, last_square = residual @ residual, square
            torch.addcmul(residual, direction, square / last_square, out=direction)
        first_square.copy_(square)

    advance = captured(torch, take_steps)[0] if b.is_cuda else take_steps

    def run() -> Any:
        x.zero_()
        for state, start in ((residual, b), (direction, b), (first_square, b @ b)):
            state.copy_(start)
        for _ in range(steps // 20):
            if first_square.item() > 0:
                advance()
        return x.cpu()

    return run


def ridge(torch: Any, _: int, samples: Any, targets: Any) -> Callable[[], Any]:
    def run() -> Any:
        sample_mean, target_mean = samples.mean(0), targets.mean(0)
        x = samples - sample_mean
        gram = x.T @ x
        gram.diagonal().add_(1)
        weights = (x.T @ (targets - target_mean)).cholesky_solve(torch.linalg.cholesky(gram))
        return weights.cpu(), (target_mean - sample_mean @ weights).cpu()

    return run


def transformer(torch: Any, heads: int, x: Any) -> Callable[[], Any]:
    nn, width = torch.nn, x.shape[2]
    sizes = ((width, 3 * width), (width, width), (width, 4 * width), (4 * width, width))
    layers = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width), *(nn.Linear(*pair) for pair in sizes)])
    first_norm, second_norm, attend, project, widen, narrow = layers.to(x).requires_grad_(False)

    def run() -> Any:
        parts = attend(first_norm(x)).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*parts, is_causal=True)
        y = x + project(attended.transpose(1, 2).flatten(2))
        return y + narrow(nn.functional.gelu(widen(second_norm(y))))

    return run


def captured(torch: Any, work: Callable[[], Any]) -> tuple[Callable[[], None], Any]:
    """What replays the work as a graph, and the result that each replay overwrites."""
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph.replay, result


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
    "job_kalman": kalman,
    "job_registration": registration,
    "job_conjugate_gradients": conjugate_gradients,
    "job_ridge": ridge,
    "job_transformer": transformer,
}
