import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import gwsolve as gw

DIRECTED = np.array([[5, 1, 0, 0], [3, 0, 2, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
SYMMETRIC = np.array([[0, 3, 0, 0], [3, 0, 2, 0], [0, 2, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.lil_array,
        sparse.csc_array,
        nx.DiGraph,
        gw.Graph,
    ],
)
def test_every_input_is_made_symmetric_without_loops(convert):
    with pytest.warns(UserWarning, match=r"\[0, 1\] and \[1, 0\] differ.*cost="):
        graph = gw.Graph(convert(DIRECTED))
    assert np.array_equal(graph.to_scipy().toarray(), SYMMETRIC)
    assert (graph.n_nodes, graph.n_edges, graph.n_components) == (4, 2, 2)


def test_uneven_costs_are_not_made_symmetric_in_silence():
    with pytest.warns(UserWarning, match="cost="):
        gw.Graph.from_distances([[0, 1], [4, 0]])
    with pytest.warns(UserWarning, match="cost="):
        gw.reweight([0, 1], gw.Wasserstein(), graph=[[0, 1], [0.25, 0]])


@pytest.mark.filterwarnings("error")
def test_edges_given_one_way_or_equal_to_rounding_draw_no_warning():
    assert gw.Graph([[0, 1, 2], [0, 0, 0.3], [0, np.float32(0.3), 0]]).n_edges == 3


@pytest.mark.parametrize("size", [1, 2, 5, 7, 5003, 40_001])
def test_reordering_never_shows(size):
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((size, size), density=min(3 / size, 1), random_state=rng)
    upper = sparse.triu(matrix, 1)
    graph = pickle.loads(pickle.dumps(gw.Graph(upper)))
    assert (graph.to_scipy() != upper + upper.T).nnz == 0


def test_the_callers_matrix_is_untouched():
    matrix = sparse.csr_array(([1.0, 0.0, 2.0], [1, 0, 1], [0, 2, 3]))
    gw.Graph(matrix).to_scipy().data[:] = 9
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 0, 2], [1, 0, 1])


def test_networkx_labels_are_positions_in_any_order():
    graph = nx.Graph([(2, 1, {"weight": 4}), (0, 2)])
    assert gw.Graph(graph).to_scipy().toarray().tolist() == [[0, 0, 1], [0, 0, 4], [1, 4, 0]]
    assert gw.Graph(graph).to_networkx()[1][2]["weight"] == 4


def test_other_labels_need_nodes():
    graph = nx.Graph([("a", "b"), ("b", "c")])
    assert gw.Graph(graph, nodes="bac").to_scipy().sum(axis=1).tolist() == [2, 1, 1]
    with pytest.raises(ValueError, match="nodes="):
        gw.Graph(graph)
    with pytest.raises(ValueError, match="'c' is in only one"):
        gw.Graph(graph, nodes="ab")


def test_a_stored_zero_distance_is_the_strongest_edge():
    distances = sparse.csr_array(([0.0, 0.5, 2.0], ([0, 1, 2], [1, 2, 3])), shape=(4, 4))
    assert gw.Graph.from_distances(distances).to_scipy().diagonal(1).tolist() == [4, 4, 0.25]


@pytest.mark.parametrize("given", [np.asarray, np.triu, lambda full: full.round(1)])
def test_duplicates_in_a_dense_matrix_of_distances_are_the_closest(given):
    points = np.array([0.0, 0.0, 0.5, 2.0, 2.0, 2.0])
    matrix = gw.Graph.from_distances(given(np.abs(points - points[:, None]))).to_scipy()
    assert matrix.nnz == 30
    assert (matrix[0, 1], matrix[3, 5], matrix[0, 2], matrix[0, 3]) == (4, 4, 4, 0.25)


def test_infinite_distances_and_padding_are_no_edges():
    lengths = [[0, 0, np.inf], [0, 0, 2], [np.inf, 2, 0]]
    assert gw.Graph.from_distances(lengths).to_scipy().toarray()[1].tolist() == [0.25, 0, 0.25]
    assert gw.Graph.from_distances(lengths).n_edges == 2
    assert gw.Graph.from_distances(np.diag([1.0, 3.0, 1.0], 1)).n_edges == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[0, -1], [1, 0]], r"graph\[0, 1\] is -1"),
        ([[0, 1], [np.nan, 0]], r"graph\[1, 0\] is nan"),
        (sparse.csr_array([[0, np.inf], [0, 0]]), r"graph\[0, 1\] is inf"),
        (np.ones((2, 3)), "square"),
        (nx.Graph([(0, 1, {"weight": -2})]), r"edge \(0, 1\) has -2"),
        (sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2)), "malformed"),
    ],
)
def test_bad_graphs_are_named(source, message):
    with pytest.raises(ValueError, match=message):
        gw.Graph(source)
