# The tables hold hashes of email addresses, and no personal data. This keeps it so as you add columns.
personal_data: deny

vars:
  time_zone: America/New_York   # where your days start and end
