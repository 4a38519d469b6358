use super::Search;
use crate::runtime::cpu::parallel;
use crate::schedule::NO_PIVOT;
use crate::{Array, Base, Csr, Field, Result};

pub fn keep_diagonal(values: Array, diagonals: Array, to: Array) -> Result {
    let diagonals = diagonals.indices(Base::Zero);
    with_bits!(values.ty(), T => parallel::for_each(to.len(), 1, |i| {
        if diagonals.get_raw(i) >= 0 {
            to.bits::<T>().set(i, values.bits::<T>().get(diagonals.get(i)));
        }
    }))
}

pub fn search(factor: Csr, search: Search) -> Result {
    let tasks = parallel::tasks_for(factor.m + factor.nnz());
    let rows = |task| parallel::share(factor.m, tasks, task);
    let firsts = with_field!(factor.values.ty(), T => {
        parallel::map(tasks, |task| rows(task).find(|i| is_singular::<T>(factor, search, *i)))
    });
    let first = firsts.into_iter().flatten().next();
    search.row.typed().set(0, first.map_or(NO_PIVOT, |row| row as i64));
    Ok(())
}

fn is_singular<T: Field>(factor: Csr, search: Search, i: usize) -> bool {
    let values = factor.values.typed::<T>();
    let Ok(at) = usize::try_from(search.diagonals.indices(Base::Zero).get_raw(i)) else {
        return false;
    };
    let parts = |x: T| -> (f64, f64) { (x.real_part().into(), x.imaginary_part().into()) };
    // The pivot's square was a_ii - Σ |l_ik|².
    let was_negative = |original: Array| {
        let squares = (factor.pattern().row(i).start..at).map(|k| parts(values.get(k)));
        let (real, imaginary) = parts(original.typed().get(i));
        imaginary == 0.0 && real < squares.map(|(x, y)| x * x + y * y).sum()
    };
    values.get(at).magnitude().into() <= search.tolerance
        || search.original.is_some_and(was_negative)
}
