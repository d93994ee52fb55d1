"""Do an agenda's jobs one by one, here, where a debugger can follow."""

from benchmark.work.agenda import Agenda
from benchmark.work.kit import Workshop


def work_in_process(agenda: Agenda) -> None:
    workshop = Workshop()
    while agenda.ready:
        ticket = agenda.ready.popleft()
        agenda.finish(ticket, workshop.do(ticket.job, agenda.supply, on_gpu=ticket.job.wants_gpu))
