//! Users' models, matrices and logs.
