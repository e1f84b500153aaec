"""The derivative of the flow with entropy: its stiffness, and its Jacobian for Newton's method."""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs.rows import across, depths, hamiltonian_in_lanes, own, row_at, slices_at
from gwsolve.kernels.formulas import (
    Sums,
    arcs_of,
    conductance,
    diffusion_term,
    donor_mass,
    padded_arcs_of,
    relaxation_rate,
    span,
)
from gwsolve.kernels.jit import gather_kernel
from gwsolve.kernels.simd.lanes import WIDTH, each, largest_of, store, where


@gather_kernel
def diffusion(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    base: Floats,
    entropy: float,
    out: Floats,
) -> float:
    """out = the net inflow. Returns the largest rate at which a mass relaxes.

    Padding counts as arcs there, which overstates it, and is safe.
    """
    fastest = each(0.0)
    for first in range(max(start, 0), stop, WIDTH):
        slices, here = slices_at(first, stop, offsets), own(potential, first, stop)
        held = own(mass, first, stop)
        sums: Sums = (each(0.0), each(0.0), each(0.0))
        for depth in depths(slices):
            row = row_at(slices, depth, weights)
            rise = across(potential, indices, row) - here
            donor = where(rise > 0.0, held, across(mass, indices, row))
            sums = diffusion_term(sums, row.weight, rise, donor)
        store(out, first, stop, sums[0])
        fastest = max(fastest, relaxation_rate(sums, held, own(base, first, stop), entropy))
    return largest_of(fastest)


@gather_kernel
def capacities(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    dt: float,
    out: Floats,
) -> None:
    """out = p·(1/dt + rate): the most that can flow into a node where a stage is solved."""
    for first in range(max(start, 0), stop, WIDTH):
        rate = hamiltonian_in_lanes(first, stop, offsets, indices, weights, potential)[1]
        store(out, first, stop, own(mass, first, stop) * (1.0 / dt + rate))


@gather_kernel
def flow_jacobian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    capacity: Floats,
    entropy: float,
    diagonal: Floats,
    coupling: Floats,
) -> None:
    """The derivative of the net inflow in log p: ``−diagonal`` on nodes, ``coupling`` on arcs.

    A flux counts as at most its receiver's capacity. A guess can exceed that by many orders, and
    the derivative there would throw the receiver to the wrong side of its donor.
    """
    for node in span(start, stop):
        total = 0.0
        for arc in arcs_of(offsets, indices, node):
            other = indices[arc]
            rise = potential[other] - potential[node]
            donor = conductance(weights, arc) * donor_mass(rise, mass[node], mass[other])
            coupling[arc] = donor * entropy + min(donor * max(-rise, 0.0), capacity[node])
            total += donor * entropy + min(donor * max(rise, 0.0), capacity[other])
        diagonal[node] = total


@gather_kernel
def reversed_flux(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    weights: Floats | None,
    potential: Floats,
    mass: Floats,
    fall: Floats,
) -> float:
    """What the Jacobian's donors would wrongly take back after a ``fall`` of the potential."""
    total = 0.0
    for node in span(start, stop):
        for arc in arcs_of(offsets, indices, node):
            other = indices[arc]
            rise = potential[other] - potential[node]
            if rise >= 0.0 and donor_mass(rise, mass[node], mass[other]) == mass[node]:
                drop = (fall[other] - fall[node]) - rise
                total += conductance(weights, arc) * mass[node] * max(drop, 0.0)
    return total


@gather_kernel
def apply_jacobian(
    start: int,
    stop: int,
    offsets: Indices,
    indices: Indices,
    coupling: Floats,
    diagonal: Floats,
    vector: Floats,
    out: Floats,
) -> None:
    """out = diagonal·x − coupling·x. The padding's coupling must be 0."""
    for first in range(max(start, 0), stop, WIDTH):
        slices = slices_at(first, stop, offsets)
        total = own(diagonal, first, stop) * own(vector, first, stop)
        for depth in depths(slices):
            row = row_at(slices, depth, coupling)
            total -= row.weight * across(vector, indices, row)
        store(out, first, stop, total)


class Triangle(NamedTuple):
    """Row k is of node ``visit[k]``, and holds its couplings to the nodes before it."""

    visit: Indices
    indptr: Indices
    columns: Indices
    values: Floats


@gather_kernel
def fill_triangle(offsets: Indices, indices: Indices, coupling: Floats, out: Triangle) -> None:
    """A sweep then reads half of the arcs, and those in order. It needs one spare entry."""
    visit, indptr, columns, values = out
    is_visited, count = np.zeros(visit.size, np.bool_), 0
    for k in range(visit.size):
        for arc in padded_arcs_of(offsets, visit[k]):
            columns[count], values[count] = indices[arc], coupling[arc]
            count += is_visited[indices[arc]]
        is_visited[visit[k]], indptr[k + 1] = True, count


@gather_kernel
def gauss_seidel(triangle: Triangle, diagonal: Floats, target: Floats, out: Floats) -> None:
    """One sweep from zero on diagonal·x − coupling·x = target."""
    visit, indptr, columns, values = triangle
    for k in range(visit.size):
        total = target[visit[k]]
        for entry in range(indptr[k], indptr[k + 1]):
            total += values[entry] * out[columns[entry]]
        out[visit[k]] = total / diagonal[visit[k]]
