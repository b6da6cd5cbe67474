//! The source of samples that are recorded already.

use super::Envelope;
use crate::runtime::{Actor, Fault, Outbox};

type Opening = Box<dyn FnOnce(&mut Outbox<Envelope>) + Send>;

/// Stands in for a plant and its controller: it sends a log as one block, or a given gain, and listens to nobody.
pub(crate) struct SourceActor(Option<Opening>);

impl SourceActor {
    pub fn new(send: impl FnOnce(&mut Outbox<Envelope>) + Send + 'static) -> Self {
        Self(Some(Box::new(send)))
    }
}

impl Actor<Envelope> for SourceActor {
    type Input = Envelope;

    fn start(&mut self, outbox: &mut Outbox<Envelope>) -> Result<(), Fault> {
        self.0.take().into_iter().for_each(|send| send(outbox));
        Ok(())
    }

    fn handle(&mut self, _: Envelope, _: &mut Outbox<Envelope>) -> Result<(), Fault> {
        Ok(())
    }

    fn is_finished(&self) -> bool {
        true
    }
}
