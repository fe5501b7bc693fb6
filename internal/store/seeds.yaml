seeds:
  ad_spend:
    description: One row for each day and ad, with what it cost. It is empty until you give it a file
    file: ""
    columns:
      day: {type: DATE, description: "The day, in the store's time zone"}
      utm_source: {type: STRING, optional: true, description: The utm_source of the ad's links}
      utm_campaign: {type: STRING, optional: true, description: The utm_campaign of the ad's links}
      spend: {type: NUMERIC, description: "What the ad cost, in the store's base currency"}
