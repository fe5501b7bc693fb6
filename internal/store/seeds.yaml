seeds:
  ad_spend:
    description: One row for each day and ad, with what it cost. It is empty until you give it a file
    file: ""
    columns:
      day: {type: DATE, header: [day, Date], description: "The day, in the store's time zone"}
      utm_source: {type: STRING, header: [utm_source, Source], optional: true, description: The utm_source of the ad's links}
      utm_campaign:
        type: STRING
        header: [utm_campaign, Campaign, Campaign name]
        optional: true
        description: The utm_campaign of the ad's links
      spend:
        type: NUMERIC
        header: [spend, Cost, Amount spent, Amount spent (USD)]
        description: What the ad cost, in the store's base currency
    checks:
      - name: Ads have a campaign or a source
        query: |
          SELECT COUNT(*) AS ads FROM {{dataset}}.ad_spend
          HAVING COUNT(*) > 0 AND COUNT(utm_campaign) + COUNT(utm_source) = 0
        message: No sale could be credited to these ads. Give the file a column utm_campaign or utm_source.
