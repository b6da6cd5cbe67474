//! Householder QR over blocks of rows, in memory independent of their number.
//!
//! A block is stored column after column, and is folded into the triangle R of the rows before it. Reflection k is
//! H = I + τ·v·v', where v has one entry in row k of R and the others in the block's column k.

use multiversion::multiversion;

use super::{LinalgError, Matrix, Quad, Vector, axpy};

/// Few enough rows for a panel and a pair of columns to stay in the fastest cache.
const BLOCK_ROWS: usize = 504;
/// Reflections are applied this many at a time, so that a column is read once for all of them.
const PANEL: usize = 4;

/// The square upper triangle R of a QR factorisation of the parts, side by side.
pub(crate) fn triangular_factor(parts: &[&Matrix]) -> Result<Matrix, LinalgError> {
    let (rows, size) = (parts[0].rows(), parts.iter().map(|part| part.cols()).sum::<usize>());
    // Rows and columns of zeros change nothing, and spare the loops their remainders.
    let padded = size.next_multiple_of(2);
    let mut r = Matrix::zeros(padded, padded);
    // Loads that straddle cache lines take twice as long.
    let mut storage = Vector::stale(padded * BLOCK_ROWS.min(rows + 3) + 8);
    let aligned = storage.as_ptr().addr().wrapping_neg() % 64 / 8;
    for first in (0..rows).step_by(BLOCK_ROWS) {
        let count = BLOCK_ROWS.min(rows - first);
        let height = count.next_multiple_of(4);
        let block = &mut storage[aligned..][..padded * height];
        let mut columns = &mut *block;
        for part in parts.iter().filter(|part| part.cols() > 0) {
            let (own, later) = columns.split_at_mut(part.cols() * height);
            transpose(&part.flat()[first * part.cols()..][..count * part.cols()], part.cols(), own, height);
            columns = later;
        }
        columns.fill(0.0);
        absorb(r.flat_mut(), padded, block.as_chunks_mut().0, height / 4);
    }
    // A number that is not finite spreads to the diagonal entry of its column.
    if r.is_finite() { Ok(r.block(0..size, 0..size)) } else { Err(LinalgError::NonFinite) }
}

/// Copies rows into columns of `height` entries, padded with zeros.
#[multiversion(targets("x86_64+avx2"))]
fn transpose(rows: &[f64], width: usize, columns: &mut [f64], height: usize) {
    let columns = columns.as_chunks_mut::<4>().0;
    for (i, group) in rows.chunks(4 * width).enumerate() {
        let targets = columns[i..].iter_mut().step_by(height / 4);
        if group.len() == 4 * width {
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| &group[row * width..][..width]);
            (0..width).zip(targets).for_each(|(j, quad)| *quad = [a[j], b[j], c[j], d[j]]);
        } else {
            let entry = |row: usize, j: usize| group.get(row * width + j).copied().unwrap_or(0.0);
            targets.enumerate().for_each(|(j, quad)| *quad = [0, 1, 2, 3].map(|row| entry(row, j)));
        }
    }
}

/// Folds `size` columns, each `height` quads long, into `r`.
#[multiversion(targets("x86_64+avx2"))]
fn absorb(r: &mut [f64], size: usize, block: &mut [Quad], height: usize) {
    for first in (0..size).step_by(PANEL) {
        let width = PANEL.min(size - first);
        let (panel, later) = block[first * height..].split_at_mut(width * height);
        let (mut leads, mut taus) = ([0.0; PANEL], [0.0; PANEL]);
        for k in 0..width {
            let row = &mut r[(first + k) * (size + 1)..][..width - k];
            (leads[k], taus[k]) = reflect(row, panel[k * height..].as_flattened_mut(), 4 * height);
        }
        if later.is_empty() {
            return;
        }
        let v: [&[Quad]; PANEL] = std::array::from_fn(|k| &panel[k * height..][..height]);
        let (early, late) = (products(v, v[0], v[1]), long_dot(v[2].as_flattened(), v[3].as_flattened()));
        let overlap = |k: usize, earlier: usize| if earlier < 2 { early[earlier][k] } else { late };
        for (pair, columns) in later.chunks_exact_mut(2 * height).enumerate() {
            let (left, right) = columns.split_at_mut(height);
            let mut factors = products(v, left, right);
            for (side, factors) in factors.iter_mut().enumerate() {
                for k in 0..PANEL {
                    let entry = &mut r[(first + k) * size + first + PANEL + 2 * pair + side];
                    // What the panel's earlier reflections have added to v'column.
                    let added: f64 = (0..k).map(|earlier| overlap(k, earlier) * factors[earlier]).sum();
                    factors[k] = taus[k] * (leads[k] * *entry + factors[k] + added);
                    *entry += factors[k] * leads[k];
                }
            }
            add_multiples(v, factors, left, right);
        }
    }
}

/// Reflects the first of `columns` into `row[0]`, and applies that to the others. Returns v's entry in R, and τ.
#[inline(always)]
fn reflect(row: &mut [f64], columns: &mut [f64], height: usize) -> (f64, f64) {
    let (v, others) = columns.split_at_mut(height);
    let below = long_dot(v, v);
    if below < f64::MIN_POSITIVE {
        return (0.0, 0.0);
    }
    let length = -(row[0] * row[0] + below).sqrt().copysign(row[0]);
    let lead = row[0] - length;
    let tau = (length * lead).recip();
    row[0] = length;
    for (entry, other) in row[1..].iter_mut().zip(others.chunks_exact_mut(height)) {
        let factor = tau * (lead * *entry + long_dot(v, other));
        *entry += factor * lead;
        axpy(other, factor, v);
    }
    (lead, tau)
}

#[inline(always)]
fn multiply_add(sum: Quad, a: Quad, b: Quad) -> Quad {
    [sum[0] + a[0] * b[0], sum[1] + a[1] * b[1], sum[2] + a[2] * b[2], sum[3] + a[3] * b[3]]
}

/// Each of the panel's columns times `left`, and times `right`.
#[inline(always)]
fn products(v: [&[Quad]; PANEL], left: &[Quad], right: &[Quad]) -> [[f64; PANEL]; 2] {
    let (v, right) = (v.map(|column| &column[..left.len()]), &right[..left.len()]);
    let mut sums = [[[0.0; 4]; PANEL]; 2];
    for i in 0..left.len() {
        for k in 0..PANEL {
            sums[0][k] = multiply_add(sums[0][k], v[k][i], left[i]);
            sums[1][k] = multiply_add(sums[1][k], v[k][i], right[i]);
        }
    }
    // Hidden from the optimiser, which would otherwise vectorise the loop across the sums rather than along them.
    std::hint::black_box(sums).map(|side| side.map(|sum| (sum[0] + sum[2]) + (sum[1] + sum[3])))
}

/// Adds the panel's columns, times the factors, to `left` and to `right`.
#[inline(always)]
fn add_multiples(v: [&[Quad]; PANEL], factors: [[f64; PANEL]; 2], left: &mut [Quad], right: &mut [Quad]) {
    let left = left.as_flattened_mut();
    let right = &mut right.as_flattened_mut()[..left.len()];
    let [a, b, c, d] = v.map(|column| &column.as_flattened()[..left.len()]);
    let [f, g] = factors;
    for i in 0..left.len() {
        let (a, b, c, d) = (a[i], b[i], c[i], d[i]);
        left[i] += (f[0] * a + f[1] * b) + (f[2] * c + f[3] * d);
        right[i] += (g[0] * a + g[1] * b) + (g[2] * c + g[3] * d);
    }
}

/// Σ aᵢbᵢ, with enough partial sums to keep the adders busy on long columns.
#[inline(always)]
fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<16>();
    let (b_chunks, b_rest) = b.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let quad: Quad = std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    (quad[0] + quad[2]) + (quad[1] + quad[3]) + super::dot(a_rest, b_rest)
}

/// Q'·M for the QR factorisation of M's first `pivots` columns, longest column first. The columns stay in their
/// order. Rows then fall in size, and a row that depends on the others is zero to rounding, instead of cancelling.
/// Rows of zeros at the end may be left out.
pub(crate) fn graded_rows(matrix: &Matrix, pivots: usize) -> Matrix {
    // A plain factorisation is quicker, and leaves only a square to be graded.
    if matrix.rows() > 2 * matrix.cols()
        && let Ok(square) = triangular_factor(&[matrix])
    {
        return graded_rows(&square, pivots);
    }
    let (rows, height) = (matrix.rows(), matrix.rows().next_multiple_of(4));
    let mut columns = Matrix::stale(matrix.cols(), height);
    if !columns.flat().is_empty() {
        transpose(matrix.flat(), matrix.cols(), columns.flat_mut(), height);
        grade(columns.flat_mut(), height, pivots);
    }
    Matrix::from_fn(rows, matrix.cols(), |i, j| columns[(j, i)])
}

#[multiversion(targets("x86_64+avx2"))]
fn grade(columns: &mut [f64], height: usize, pivots: usize) {
    // Per column, the squared length of what is left of it, and that length when it was last summed in full.
    let mut squares =
        Vector::from_fn(pivots, |j| long_dot(&columns[j * height..][..height], &columns[j * height..][..height]));
    let mut summed = squares.clone();
    for k in 0..pivots.min(height) {
        let longest = (0..pivots).fold(0, |best, j| if squares[j] > squares[best] { j } else { best });
        // Starting at a multiple of four spares the loops their remainders.
        let (top, lead) = (k - k % 4, k % 4);
        let mut v = Vector::from(&columns[longest * height..][top..height]);
        v[..lead].fill(0.0);
        let square = long_dot(&v, &v);
        if squares[longest] == 0.0 || square < f64::MIN_POSITIVE {
            return;
        }
        let length = -square.sqrt().copysign(v[lead]);
        v[lead] -= length;
        let (tau, v) = ((length * v[lead]).recip(), &v[..]);
        for (j, column) in columns.chunks_exact_mut(height).enumerate() {
            if j == longest {
                column[k..].fill(0.0);
                (column[k], squares[j]) = (length, 0.0);
            } else if squares.get(j).is_none_or(|&square| square > 0.0) {
                let column = &mut column[top..];
                let factor = tau * long_dot(v, column);
                for (entries, v) in column.as_chunks_mut().0.iter_mut().zip(v.as_chunks().0) {
                    *entries = multiply_add(*entries, [factor; 4], *v);
                }
                if j < pivots {
                    squares[j] -= column[lead] * column[lead];
                    // The difference has cancelled too far to be trusted.
                    if squares[j] <= 1e-6 * summed[j] {
                        summed[j] = long_dot(&column[lead + 1..], &column[lead + 1..]);
                        squares[j] = summed[j];
                    }
                }
            }
        }
    }
}
