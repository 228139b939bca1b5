//! Which steps of a block wait for which.
//!
//! A step waits for the steps it names. Unless it has `needs`, it also waits by written order: a step with effects
//! for everything above it, and any other for the steps with effects above it. Joins make two exceptions. The members
//! of a join do not wait for each other by written order. And from the join down, its members and the steps that lead
//! only to them are out of sight: steps wait for the join instead.
//!
//! Written out, that is quadratic. So a step that another waits for leaves the *frontier*, and later steps wait for
//! it through that other step, which starts only after it and is cancelled with it.

use std::collections::{BTreeMap, BTreeSet};

/// What a step's place in the order depends on.
pub(super) struct Ties {
    /// The steps that it reads or needs.
    pub named: Vec<usize>,
    pub in_written_order: bool,
    pub has_effects: bool,
    /// The steps that it joins, all above it.
    pub members: Vec<usize>,
}

/// How a step stands to the joins below it.
#[derive(Clone, Default)]
struct Standing {
    /// The joins that it is a member of.
    joins: Vec<usize>,
    /// The join from which on it is out of sight, or the end of the block.
    sight: usize,
}

/// Steps, grouped by their sight and by whether they are members of the join at which it ends.
#[derive(Default)]
struct Frontier(BTreeMap<(usize, bool), BTreeSet<usize>>);

/// Each step's waits, or `None` if there would be more than `most` in all.
pub(super) fn resolve(steps: &[Ties], mut most: usize) -> Option<Vec<Vec<usize>>> {
    let standings = standings(steps);
    // The steps that no later one stands for: all of them, and those with effects.
    let (mut all, mut effects) = (Frontier::default(), Frontier::default());
    let mut resolved = Vec::with_capacity(steps.len());
    for (index, (step, own)) in steps.iter().zip(&standings).enumerate() {
        all.hide(index);
        effects.hide(index);
        let mut waits: BTreeSet<usize> = step.named.iter().copied().collect();
        if step.in_written_order {
            waits.extend(if step.has_effects { &all } else { &effects }.seen_by(own, &standings));
        }
        // A member cannot stand for others, since its fellows do not wait for it. Nor can a join for its members.
        if own.joins.is_empty() {
            for (&other, its) in waits.iter().filter(|it| !step.members.contains(it)).map(|it| (it, &standings[*it])) {
                if its.sight <= own.sight {
                    all.remove(other, its);
                    if step.has_effects {
                        effects.remove(other, its);
                    }
                }
            }
            if step.has_effects && step.in_written_order {
                effects.hide(own.sight);
            }
        }
        all.insert(index, own);
        if step.has_effects {
            effects.insert(index, own);
        }
        waits.extend(&step.members);
        most = most.checked_sub(waits.len())?;
        resolved.push(waits.into_iter().collect());
    }
    Some(resolved)
}

fn standings(steps: &[Ties]) -> Vec<Standing> {
    let end = steps.len();
    let mut standings = vec![Standing::default(); end];
    // For each step, the longest sight among the steps that name it.
    let mut wanted_until: Vec<Option<usize>> = vec![None; end];
    for (index, step) in steps.iter().enumerate() {
        step.members.iter().for_each(|member| standings[*member].joins.push(index));
        step.named.iter().filter(|below| **below > index).for_each(|below| wanted_until[*below] = Some(end));
    }
    for (index, step) in steps.iter().enumerate().rev() {
        let sight = standings[index].joins.first().copied().or(wanted_until[index]).unwrap_or(end);
        standings[index].sight = sight;
        step.named.iter().for_each(|other| wanted_until[*other] = wanted_until[*other].max(Some(sight)));
    }
    standings
}

impl Frontier {
    fn insert(&mut self, step: usize, standing: &Standing) {
        self.0.entry((standing.sight, !standing.joins.is_empty())).or_default().insert(step);
    }

    fn remove(&mut self, step: usize, standing: &Standing) {
        let key = (standing.sight, !standing.joins.is_empty());
        if self.0.get_mut(&key).is_some_and(|group| group.remove(&step) && group.is_empty()) {
            self.0.remove(&key);
        }
    }

    /// Drops the steps whose sight ends at `index` or before.
    fn hide(&mut self, index: usize) {
        self.0 = self.0.split_off(&(index + 1, false));
    }

    fn seen_by(&self, own: &Standing, standings: &[Standing]) -> impl Iterator<Item = usize> {
        let groups = self.0.iter().filter(|((sight, members), _)| !(*members && own.joins.contains(sight)));
        let steps = groups.flat_map(|(_, group)| group.iter().copied());
        steps.filter(|other| !standings[*other].joins.iter().any(|join| own.joins.contains(join)))
    }
}

/// The steps, each after those it waits for. The steps in a cycle, and those that wait for them, are left out.
pub(super) fn sorted(waits: &[impl AsRef<[usize]>]) -> Vec<usize> {
    let mut left: Vec<usize> = waits.iter().map(|it| it.as_ref().len()).collect();
    let mut waiters = vec![Vec::new(); waits.len()];
    for (step, others) in waits.iter().enumerate() {
        others.as_ref().iter().for_each(|other| waiters[*other].push(step));
    }
    let mut order: Vec<usize> = (0..waits.len()).filter(|step| left[*step] == 0).collect();
    let mut next = 0;
    while let Some(&done) = order.get(next) {
        for &waiter in &waiters[done] {
            left[waiter] -= 1;
            if left[waiter] == 0 {
                order.push(waiter);
            }
        }
        next += 1;
    }
    order
}

/// Cycles that share no step, each from its topmost step. There is at least one if the waits have any.
pub(super) fn cycles(waits: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut stuck = vec![true; waits.len()];
    sorted(waits).into_iter().for_each(|step| stuck[step] = false);
    let mut visited = vec![false; waits.len()];
    let mut cycles = Vec::new();
    for start in (0..waits.len()).filter(|step| stuck[*step]) {
        let (mut walk, mut step) = (Vec::new(), start);
        while !std::mem::replace(&mut visited[step], true) {
            walk.push(step);
            // Every cycle has a wait for a step further down, so the lowest is tried first.
            step = waits[step].iter().copied().rfind(|other| stuck[*other]).unwrap_or(step);
        }
        if let Some(from) = walk.iter().position(|it| *it == step) {
            let mut cycle = walk.split_off(from);
            let topmost = (0..cycle.len()).min_by_key(|at| cycle[*at]).unwrap_or(0);
            cycle.rotate_left(topmost);
            cycles.push(cycle);
        }
    }
    cycles
}
