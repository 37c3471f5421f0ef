"""The learner: gradient steps on batches from the replay buffer."""

from uttt_zero.training.learner.actor import Learner, LearnerState, Trained
from uttt_zero.training.learner.losses import Targets, traced_losses
from uttt_zero.training.learner.team import batch_shares
from uttt_zero.training.learner.trial import try_parts
